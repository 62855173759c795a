// Checks that pipelines name components which exist and fit together.
import { SIGNALS } from "../../base/model/batch.ts";
import { suggest } from "../../base/text/suggest.ts";
import type { Problem } from "../../sdk/components/definition.ts";
import { ID, type Sections } from "./components.ts";
import type { Path } from "./config-error.ts";
import { typeOf, type Components, type PipelineConfig, type PipelineGraph, type Section } from "./config.ts";
import { pipelineSection } from "./service.ts";
import type { SettingsReader } from "./settings.ts";

export const pipelinePath = (id: string, ...rest: Path): Path => ["service", "pipelines", id, ...rest];

export function readPipelines(written: Record<string, unknown>, reader: SettingsReader): PipelineConfig[] {
  return Object.entries(written).flatMap(([id, value]) => {
    const signal = SIGNALS.find((known) => known === typeOf(id));
    if (!signal || !ID.test(id)) {
      const problem = signal ? "this is not a pipeline id" : "unsupported pipeline type";
      const fix =
        typeOf(id) === "profiles"
          ? "Keep this pipeline in a Collector: spanward does not carry profiles."
          : "Name it traces, logs or metrics, with an optional /name that has no spaces.";
      reader.problems.push({ path: pipelinePath(id), problem, fix });
    }
    const lists = reader.read(pipelineSection, value, pipelinePath(id));
    return signal && lists ? [{ id, signal, ...lists }] : [];
  });
}

/** Whether the service lists a component. */
export type IsInUse = (section: Section, id: string) => boolean;

export function usageIn(pipelines: readonly PipelineConfig[], extensions: readonly string[]): IsInUse {
  const isInUse: IsInUse = (section, id) => {
    if (section === "extensions") return extensions.includes(id);
    if (section === "connectors") return isInUse("exporters", id) || isInUse("receivers", id);
    return pipelines.some((pipeline) => pipeline[section].includes(id));
  };
  return isInUse;
}

/** Checks that each id is listed once, and is defined in one of the sections `where`. */
export function checkListed(ids: readonly string[], path: Path, sections: Sections, where: Section[]): Problem[] {
  const defined = where.flatMap((section) => Object.keys(sections[section]));
  return ids.flatMap((id, index) => {
    const at = [...path, index];
    if (ids.indexOf(id) < index) return [{ path: at, problem: `"${id}" is listed twice`, fix: "List it once." }];
    if (defined.includes(id)) return [];
    const hint = suggest(id, defined);
    const fix = hint.startsWith("Did") ? hint : `Add "${id}:" under ${where[0]}; a bare key gives the defaults.`;
    return [{ path: at, problem: `"${id}" is not defined`, fix }];
  });
}

export function checkWiring(graph: PipelineGraph, sections: Sections): Problem[] {
  const problems: Problem[] = [];
  for (const pipeline of graph.pipelines) {
    for (const section of ["receivers", "processors", "exporters"] as const) {
      const path = pipelinePath(pipeline.id, section);
      const where: Section[] = section === "processors" ? [section] : [section, "connectors"];
      problems.push(...checkListed(pipeline[section], path, sections, where));
      pipeline[section].forEach((id, index) => {
        const connector = section === "processors" ? undefined : graph.connectors.get(id)?.definition;
        const component = graph[section].get(id);
        const definition = connector ?? component?.definition;
        const signals = connector && section === "receivers" ? connector.produces : definition?.signals;
        let fix: string | undefined;
        if (signals && !signals.includes(pipeline.signal)) fix = `Use it in a ${signals.join(" or ")} pipeline.`;
        else if (component?.settings) fix = component.definition.missingFor?.(pipeline.signal, component.settings);
        const problem = `"${id}" does not handle ${pipeline.signal} here`;
        if (fix) problems.push({ path: [...path, index], problem, fix });
      });
    }
  }
  for (const id of graph.connectors.keys()) {
    if (id in sections.receivers || id in sections.exporters) {
      problems.push({ path: ["connectors", id], problem: "a receiver or exporter has this id", fix: "Rename one." });
    }
  }
  return [...problems, ...checkConnectorEnds(graph)];
}

/** Whether data that `from` hands to a connector reaches `to`. */
export function feeds(from: PipelineConfig, to: PipelineConfig, connectorId: string, components: Components): boolean {
  const connector = components.connectors.get(connectorId);
  if (!connector || !from.exporters.includes(connectorId) || !to.receivers.includes(connectorId)) return false;
  return connector.definition.produces !== undefined || from.signal === to.signal;
}

/** Whether `from` feeds `to` through any connector that passes on a sender's content. */
export const feedsContent = (from: PipelineConfig, to: PipelineConfig, components: Components): boolean =>
  from.exporters.some(
    (id) => feeds(from, to, id, components) && !components.connectors.get(id)!.definition.carriesNoContent,
  );

/** These pipelines, and every one that they feed. */
export function reachedFrom(starts: readonly PipelineConfig[], graph: PipelineGraph): PipelineConfig[] {
  const reached = new Set(starts);
  for (const from of reached) {
    for (const to of graph.pipelines) if (from.exporters.some((id) => feeds(from, to, id, graph))) reached.add(to);
  }
  return [...reached];
}

function checkConnectorEnds(graph: PipelineGraph): Problem[] {
  const { pipelines } = graph;
  const problems: Problem[] = [];
  for (const pipeline of pipelines) {
    for (const id of graph.connectors.keys()) {
      if (pipeline.exporters.includes(id) && !pipelines.some((to) => feeds(pipeline, to, id, graph))) {
        const fix = "List it under the receivers of another pipeline.";
        problems.push({ path: pipelinePath(pipeline.id, "exporters"), problem: `nothing receives from "${id}"`, fix });
      }
      if (pipeline.receivers.includes(id) && !pipelines.some((from) => feeds(from, pipeline, id, graph))) {
        const fix = "List it under the exporters of another pipeline.";
        problems.push({ path: pipelinePath(pipeline.id, "receivers"), problem: `nothing exports to "${id}"`, fix });
      }
    }
  }
  return problems;
}
