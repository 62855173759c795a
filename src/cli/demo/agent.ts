// A scripted agent, traced as frameworks trace theirs: a call that returns is OK, whatever its result says.
import { randomBytes } from "node:crypto";
import { newResource, newScope, type Value } from "../../base/model/common.ts";
import { newSpan, SpanKind, StatusCode, type Span } from "../../base/model/span.ts";
import { VERSION } from "../../base/util/package.ts";
import type { McpClient } from "./clients.ts";
import type { Fields } from "./servers.ts";

const SCOPE = newScope("demo-agent", VERSION);

/** Resolves with the structured result, or with nothing where the call gave none. */
type UseTool = (server: string, tool: string, args?: Fields) => Promise<Fields>;

export interface Story {
  readonly id: string;
  readonly title: string;
  readonly agent: string;
  readonly request: string;
  play(use: UseTool): Promise<unknown>;
}

const now = (): bigint => BigInt(Math.round((performance.timeOrigin + performance.now()) * 1000)) * 1000n;

/** Plays a story, and returns the agent's own spans, the root first. */
export async function play(story: Story, clients: ReadonlyMap<string, McpClient>): Promise<Span[]> {
  const resource = newResource(new Map([["service.name", `${story.agent}-agent`]]));
  const traceId = randomBytes(16).toString("hex");
  const spans: Span[] = [];
  const start = (operation: string, subject: string, attributes: Record<string, Value>): Span => {
    const span: Span = {
      ...newSpan(resource, SCOPE),
      traceId,
      spanId: randomBytes(8).toString("hex"),
      parentSpanId: spans[0]?.spanId ?? "",
      name: `${operation} ${subject}`,
      kind: SpanKind.internal,
      statusCode: StatusCode.ok,
      startTimeUnixNano: now(),
      attributes: new Map(Object.entries({ "gen_ai.operation.name": operation, ...attributes })),
    };
    spans.push(span);
    return span;
  };

  const use: UseTool = async (server, tool, args = {}) => {
    const span = start("execute_tool", tool, {
      "gen_ai.tool.name": tool,
      "gen_ai.tool.call.arguments": JSON.stringify(args),
    });
    const params = { name: tool, arguments: args, _meta: { traceparent: `00-${traceId}-${span.spanId}-01` } };
    const response = await clients.get(server)!({ method: "tools/call", params }).catch(() => undefined);
    const result = response?.result;
    span.endTimeUnixNano = now();
    if (result) {
      span.attributes.set("gen_ai.tool.call.result", JSON.stringify(result));
    } else {
      span.statusCode = StatusCode.error;
      span.attributes.set("error.type", "McpError");
    }
    return result?.structuredContent ?? {};
  };

  const root = start("invoke_agent", story.agent, {
    "gen_ai.agent.name": story.agent,
    "gen_ai.input.messages": JSON.stringify([{ role: "user", parts: [{ type: "text", content: story.request }] }]),
    "eval.case_id": story.id,
  });
  await story.play(use);
  root.endTimeUnixNano = now();
  return spans;
}
