// The config may change while data is queued. If the privacy settings have changed, the data is scrubbed and redacted
// again before it leaves.
import { createHash } from "node:crypto";
import type { Batch, Signal } from "../../base/model/batch.ts";
import { decodeOwn } from "../../base/otlp/codec.ts";
import { pieceOf } from "../../base/otlp/pieces.ts";
import { TIER } from "../../sdk/attributes/redaction.ts";
import type { Logger } from "../../sdk/components/context.ts";
import { typeOf, type Config, type PipelineConfig } from "../config/config.ts";
import { feeds } from "../config/wiring.ts";
import type { PrivacyPolicy } from "../delivery/sender.ts";
import type { RunningStage } from "./running-stage.ts";
import { Work } from "./work.ts";

const PRIVACY_STAGES = ["scrub_secrets", "redact"];
/** From the strictest to the loosest. */
const TIERS: unknown[] = ["metadata", "structured", "full"];

export const shortDigest = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 8);

/** A digest of all the settings that decide what these stages let through. */
export function settingsDigest(ids: readonly string[], config: Config): string {
  const settings = ids.map((id) => config.processors.get(id)!.settings);
  const kept = [...config.tools.entries].flatMap(([tool, { keep }]) => (keep ? [tool, keep] : []));
  return shortDigest(JSON.stringify([settings, kept]));
}

/** The privacy stages on every path to the exporter, earliest first. Only paths through `connectors` are followed. */
function privacyStagesBefore({ exporter, signal, config }: PolicyOptions, connectors: readonly string[]) {
  const ends = config.pipelines.filter(({ exporters }) => exporters.includes(exporter));
  const own = ends.filter((pipeline) => pipeline.signal === signal);
  // If this signal's pipeline was removed, its backlog must pass the stages of the exporter's other pipelines.
  const found = new Set(own.length > 0 ? own : ends);
  for (const to of found) {
    for (const from of config.pipelines) if (connectors.some((id) => feeds(from, to, id, config))) found.add(from);
  }
  return [...found]
    .toReversed()
    .flatMap((pipeline) =>
      pipeline.processors.filter((id) => PRIVACY_STAGES.includes(typeOf(id))).map((id) => ({ pipeline, id })),
    );
}

/** The loosest tier that any item is marked with, as an index into `TIERS`. An item with no mark counts as `full`. */
const loosestTierIn = ({ items }: Batch): number =>
  items.reduce((loosest, item) => {
    const mark = "attributes" in item ? item.attributes.get(TIER) : undefined;
    return Math.max(loosest, TIERS.indexOf(TIERS.includes(mark) ? mark : "full"));
  }, 0);

interface PolicyOptions {
  readonly exporter: string;
  readonly signal: Signal;
  readonly config: Config;
  readonly logger: Logger;
  /** One of a pipeline's stages, set up for `signal`. */
  stageIn(pipeline: PipelineConfig, id: string): RunningStage;
}

/**
 * An exporter's current privacy settings, and a way to apply them to its queued data. That data does not say which path
 * it took to the exporter, so it passes the privacy stages of all paths.
 */
export function privacyPolicy(options: PolicyOptions): PrivacyPolicy {
  const { signal, config, logger } = options;
  const connectors = [...config.connectors.keys()];
  const stages = privacyStagesBefore(options, connectors);
  // What a connector makes, such as metrics from spans, has no mark of the tier that those spans had passed.
  const forwarders = connectors.filter((id) => !config.connectors.get(id)!.definition.produces);
  const tiers = privacyStagesBefore(options, forwarders).map(
    ({ id }) => (config.processors.get(id)!.settings as { tier?: string }).tier ?? "full",
  );
  const strictest = Math.min(...tiers.map((tier) => TIERS.indexOf(tier)));
  return {
    id: settingsDigest(
      stages.map(({ id }) => id),
      config,
    ),
    async apply(piece) {
      if (stages.length === 0) return piece;
      let batch = decodeOwn(signal, piece.body);
      // Version 0.1.0 did not store the settings, so its data is left as it is unless the tier has gone down.
      if (piece.policy === undefined && loosestTierIn(batch) <= strictest) return piece;
      logger.info("queued data is scrubbed and redacted again, under the current settings", { signal });
      for (const { pipeline, id } of stages) batch = await options.stageIn(pipeline, id).runItems(batch, new Work());
      return pieceOf(batch);
    },
  };
}
