// Follows data through connectors, to learn which stages it has passed and to check their order.
import type { Problem } from "../../sdk/components/definition.ts";
import type { PipelineConfig, PipelineGraph } from "./config.ts";
import { feedsContent, pipelinePath } from "./wiring.ts";

/** The processor types that data entering a pipeline has passed: on all of its paths, and on at least one. */
interface PassedTypes {
  readonly all: Set<string>;
  readonly some: Set<string>;
}

/** By pipeline id. A pipeline that is part of a cycle, or behind one, has no entry. */
export function upstreamOf(graph: PipelineGraph): Map<string, PassedTypes> {
  const { pipelines, processors, connectors } = graph;
  const known = new Map<string, PassedTypes>();
  const typesIn = (pipeline: PipelineConfig): string[] =>
    pipeline.processors.flatMap((id) => processors.get(id)?.definition.type ?? []);
  // Each round settles the pipelines whose feeders are all settled.
  for (let round = 0; round < pipelines.length; round++) {
    for (const pipeline of pipelines) {
      const feeders = pipelines.filter((from) => feedsContent(from, pipeline, graph));
      if (known.has(pipeline.id) || !feeders.every(({ id }) => known.has(id))) continue;
      const passed = (kind: keyof PassedTypes): string[][] =>
        feeders.map((from) => [...known.get(from.id)![kind], ...typesIn(from)]);
      const paths = pipeline.receivers.every((id) => connectors.has(id)) ? passed("all") : [];
      const all = paths.flat().filter((type) => paths.every((path) => path.includes(type)));
      known.set(pipeline.id, { all: new Set(all), some: new Set(passed("some").flat()) });
    }
  }
  return known;
}

export function checkOrder(graph: PipelineGraph): Problem[] {
  const problems: Problem[] = [];
  const upstream = upstreamOf(graph);
  for (const pipeline of graph.pipelines) {
    const passed = upstream.get(pipeline.id);
    if (!passed) {
      const problem = "connectors feed this pipeline in a cycle";
      problems.push({ path: pipelinePath(pipeline.id), problem, fix: "Remove one link of the cycle." });
      continue;
    }
    const checkNeeds = (id: string, needs: Readonly<Record<string, string>>, path: Problem["path"]): void => {
      for (const [type, reason] of Object.entries(needs)) {
        const problem = `${id} needs ${type} before it: ${reason}`;
        if (!passed.all.has(type)) problems.push({ path, problem, fix: `Put ${type} ahead of ${id}.` });
      }
    };
    pipeline.processors.forEach((id, index) => {
      const definition = graph.processors.get(id)?.definition;
      if (!definition) return;
      const path = pipelinePath(pipeline.id, "processors", index);
      checkNeeds(id, definition.needs ?? {}, path);
      for (const { definition: earlier } of graph.processors.values()) {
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
      const needs = (graph.connectors.get(id) ?? graph.exporters.get(id))?.definition.needs ?? {};
      checkNeeds(id, needs, pipelinePath(pipeline.id, "exporters", index));
    });
  }
  return problems;
}
