// Follows data from each receiver, through connectors, for as long as no stage has scrubbed it.
import type { Problem } from "../../sdk/components/definition.ts";
import type { PipelineConfig, PipelineGraph } from "./config.ts";
import { feedsContent, pipelinePath } from "./wiring.ts";

interface ScrubbingProblems {
  /** Pipelines that export data which no stage has scrubbed. */
  readonly unscrubbed: Problem[];
  /** Stages that would keep a later one from recognizing a secret. */
  readonly hidingSecrets: Problem[];
}

export function checkScrubbing(graph: PipelineGraph): ScrubbingProblems {
  const { pipelines, processors, connectors, exporters } = graph;
  const found: ScrubbingProblems = { unscrubbed: [], hidingSecrets: [] };
  const getsContent = (id: string): boolean => {
    const { definition, settings } = exporters.get(id) ?? {};
    return !connectors.has(id) && !(settings && definition?.carriesNoContent?.(settings));
  };

  /** `copier` is the first stage on the way that copied values. */
  function follow(entry: PipelineConfig, pipeline: PipelineConfig, followed: Set<string>, copier?: string): void {
    const way = `${pipeline.id} ${copier}`;
    if (followed.has(way)) return;
    followed.add(way);
    const fix = `Add "scrub_secrets:" under processors, and list it first in the processors of ${entry.id}.`;
    for (const id of pipeline.processors) {
      const { definition, settings } = processors.get(id) ?? {};
      if (definition?.scrubs) {
        const problem = "it copies values before they are scrubbed, and a secret's copy or part may not be recognized";
        if (copier) found.hidingSecrets.push({ path: ["processors", copier], problem, fix });
        return;
      }
      if (settings && definition?.copiesValues?.(settings)) copier ??= id;
    }
    const exposed = pipeline.exporters.filter(getsContent).join(", ");
    const problem = `no stage scrubs the ${pipeline.signal} that go to ${exposed}, so any secret in them leaves`;
    if (exposed) found.unscrubbed.push({ path: pipelinePath(pipeline.id), problem, fix });
    for (const to of pipelines) if (feedsContent(pipeline, to, graph)) follow(entry, to, followed, copier);
  }

  for (const entry of pipelines) if (entry.receivers.some((id) => !connectors.has(id))) follow(entry, entry, new Set());
  return found;
}
