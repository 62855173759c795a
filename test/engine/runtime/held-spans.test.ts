// What a stage does to released spans must not reach those that are still held.
import { describe, expect, test } from "@jest/globals";
import { z } from "zod";
import { span, spanIdOf, toolSpan, traceIdOf, traces } from "../../support/builders.ts";
import { openPipeline } from "../../support/pipeline.ts";

const stage = (hooks) => ({ type: "mine", description: "", config: z.strictObject({}), create: () => hooks });

describe("held spans", () => {
  const open = (hooks) => openPipeline({ processors: ["group_by_trace", stage(hooks)] });

  test("keep their resource and scope when another trace of their request leaves first", async () => {
    const { send, advance, spans } = await open({
      resource({ attributes, entityRefs }) {
        attributes.get("marks").push("seen");
        entityRefs[0].idKeys.push("seen");
      },
      scope: (scope) => void (scope.name += " seen"),
    });
    const first = span({ resourceAttributes: { marks: [] } });
    first.resource.entityRefs.push({ schemaUrl: "", type: "host", idKeys: [], descriptionKeys: [] });
    await send(traces(first, { ...first, traceId: traceIdOf(7), parentSpanId: spanIdOf(1) }));
    await advance(6000);
    expect(spans).toHaveLength(1);
    await advance(120_000);

    const origins = spans.map(({ resource, scope }) => [
      resource.attributes.get("marks"),
      resource.entityRefs[0].idKeys,
      scope.name,
    ]);
    expect(origins).toEqual(Array.from({ length: 2 }, () => [["seen"], ["seen"], "test seen"]));
  });

  test("keep their resource when others of their record leave first", async () => {
    const { send, advance, spans } = await open({
      resource: ({ attributes }) => void attributes.get("marks").push("seen"),
    });
    const call = toolSpan("search", { resourceAttributes: { marks: [] }, parentSpanId: spanIdOf(1) });
    const later = span({ parentSpanId: spanIdOf(1) });
    await send(traces(span({ parent: call, service: "tools", resourceAttributes: { marks: [] } })));
    await advance(60_000);
    await send(traces(call, { ...later, resource: call.resource, scope: call.scope }));
    await advance(61_000);
    expect(spans).toHaveLength(2);
    await advance(120_000);

    expect(spans.map(({ resource }) => resource.attributes.get("marks"))).toEqual([["seen"], ["seen"], ["seen"]]);
  });

  test("are as they arrived when their release is tried again", async () => {
    let tries = 0;
    const { send, advance, spans } = await open({
      trace({ spans: [root], memory }) {
        root.name += " seen";
        // JSON has no bigint, so this memory cannot be stored.
        if (++tries === 1) memory.open({ name: "mine", version: 1, schema: z.any(), create: () => [1n] });
      },
    });
    await send(traces(span({ name: "root" })));
    await advance(6000);
    await advance(60_000);

    expect([tries, spans.map(({ name }) => name)]).toEqual([2, ["root seen"]]);
  });
});
