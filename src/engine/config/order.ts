// Follows data through connectors, to learn which stages it has passed and to check their order.
import type { Problem } from "../../sdk/components/definition.ts";
import type { Components, PipelineConfig } from "./config.ts";
import { feeds, pipelinePath } from "./wiring.ts";

/** The processor types that data entering a pipeline has passed: on all of its paths, and on at least one. */
export interface Upstream {
  readonly all: Set<string>;
  readonly some: Set<string>;
}

/** A pipeline that is part of a cycle, or behind one, has no entry. */
export function upstreamOf(pipelines: readonly PipelineConfig[], components: Components): Map<string, Upstream> {
  const known = new Map<string, Upstream>();
  const typesIn = ({ processors }: PipelineConfig): string[] =>
    processors.flatMap((id) => components.processors.get(id)?.definition.type ?? []);
  const hasContent = (id: string): boolean => !components.connectors.get(id)?.definition.carriesNoContent;
  for (let round = 0; round < pipelines.length; round++) {
    for (const pipeline of pipelines) {
      const feeders = pipelines.filter((from) =>
        from.exporters.some((id) => hasContent(id) && feeds(from, pipeline, id, components)),
      );
      if (known.has(pipeline.id) || !feeders.every(({ id }) => known.has(id))) continue;
      const passed = (kind: keyof Upstream): string[][] =>
        feeders.map((from) => [...known.get(from.id)![kind], ...typesIn(from)]);
      const hasReceiver = pipeline.receivers.some((id) => !components.connectors.has(id));
      const paths = hasReceiver ? [[]] : passed("all");
      const all = paths.flat().filter((type) => paths.every((path: string[]) => path.includes(type)));
      known.set(pipeline.id, { all: new Set(all), some: new Set(passed("some").flat()) });
    }
  }
  return known;
}

export function checkOrder(pipelines: readonly PipelineConfig[], components: Components): Problem[] {
  const problems: Problem[] = [];
  const upstream = upstreamOf(pipelines, components);
  for (const pipeline of pipelines) {
    const passed = upstream.get(pipeline.id);
    if (!passed) {
      const problem = "connectors feed this pipeline in a cycle";
      problems.push({ path: pipelinePath(pipeline.id), problem, fix: "Remove one link of the cycle." });
      continue;
    }
    const checkNeeds = (id: string, needs: Readonly<Record<string, string>>, path: Problem["path"]): void => {
      for (const [type, reason] of Object.entries(needs)) {
        if (passed.all.has(type)) continue;
        problems.push({
          path,
          problem: `${id} needs ${type} before it: ${reason}`,
          fix: `Put ${type} ahead of ${id}.`,
        });
      }
    };
    pipeline.processors.forEach((id, index) => {
      const definition = components.processors.get(id)?.definition;
      if (!definition) return;
      const path = pipelinePath(pipeline.id, "processors", index);
      checkNeeds(id, definition.needs ?? {}, path);
      for (const { definition: earlier } of components.processors.values()) {
        const reason = definition.before?.[earlier.type] ?? earlier.after?.[definition.type];
        if (reason === undefined || !passed.some.has(earlier.type)) continue;
        const problem = `${id} must come before ${earlier.type}: ${reason}`;
        if (problems.at(-1)?.problem !== problem)
          problems.push({ path, problem, fix: `Move ${id} ahead of ${earlier.type}.` });
      }
      passed.all.add(definition.type);
      passed.some.add(definition.type);
    });
    pipeline.exporters.forEach((id, index) => {
      const needs = (components.connectors.get(id) ?? components.exporters.get(id))?.definition.needs ?? {};
      checkNeeds(id, needs, pipelinePath(pipeline.id, "exporters", index));
    });
  }
  return problems;
}
