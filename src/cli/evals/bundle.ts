import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { valueToJson } from "../../base/json/json.ts";
import type { Attributes } from "../../base/model/common.ts";
import { encodeJson } from "../../base/otlp/codec.ts";
import { VERSION } from "../../base/util/package.ts";
import { typeOf, type Config } from "../../engine/config/config.ts";
import { policyFiles, type PolicySettings } from "../../judge/calibration/policy.ts";
import { flowsInto } from "../../judge/flow/events.ts";
import type { FinishedRun } from "../../judge/verdicts/finished-run.ts";
import type { JudgedCall } from "../../sdk/attributes/judged-calls.ts";
import { pathsTo } from "./stages.ts";

export interface Provenance {
  readonly config: Config;
  /** Whose view of the trace this is. */
  readonly exporter: string;
  readonly hash: (text: string) => string;
  readonly createdAtMs: number;
}

/** From the one that keeps least. `unredacted`: no `redact` stands before the exporter. */
const TIERS = ["metadata", "structured", "full", "unredacted"] as const;

const sha256 = (content: string | Buffer): string => createHash("sha256").update(content).digest("hex");
const isoTime = (unixNano: bigint): string => new Date(Number(unixNano / 1_000_000n)).toISOString();

/** An integer that a double cannot hold is written as text. */
const indented = (value: object): string =>
  `${JSON.stringify(value, (_key, item: unknown) => (typeof item === "bigint" ? String(item) : item), 2)}\n`;

const sorted = (attributes: Attributes) => valueToJson(new Map([...attributes].sort(([a], [b]) => (a < b ? -1 : 1))));

function auditRecord(call: JudgedCall): object {
  const { span, verdict, tool } = call;
  return {
    trace_id: span.traceId,
    span_id: span.spanId,
    tool: tool ?? null,
    start_time: isoTime(span.startTimeUnixNano),
    end_time: isoTime(span.endTimeUnixNano),
    state: valueToJson(verdict.get("spanward.call.state") ?? null),
    failed_layer: valueToJson(verdict.get("spanward.layer.failed") ?? null),
    tier: valueToJson(verdict.get("spanward.calibration.tier") ?? null),
    attributes: sorted(verdict),
    flows: flowsInto(call).map(valueToJson),
  };
}

function manifestOf(run: FinishedRun, files: Map<string, string>, provenance: Provenance): object {
  const { config, exporter, hash, createdAtMs } = provenance;
  const paths = pathsTo(exporter, config.pipelines);
  const settingsOf = <Settings>(type: string, ids: string[]): Settings[] =>
    ids.filter((id) => typeOf(id) === type).map((id) => config.processors.get(id)?.settings as Settings);
  const tiers = paths.map((path) => {
    const applied = settingsOf<{ tier: string }>("redact", path).map(({ tier }) => tier);
    return TIERS.find((tier) => applied.includes(tier)) ?? "unredacted";
  });
  const stages = [...new Set(paths.flat())];
  const policies = settingsOf<PolicySettings>("calibrate", stages).flatMap((one) =>
    policyFiles(one, config.resolvePath),
  );
  const scopes = new Map(run.spans.map(({ scope: { name, version } }) => [`${name} ${version}`, { name, version }]));
  return {
    trace_id: run.traceId,
    created_at: new Date(createdAtMs).toISOString(),
    tier: TIERS.findLast((tier) => tiers.includes(tier)),
    exporter,
    stages,
    config_sha256: sha256(config.text),
    policies: [...new Set(policies)].map((file) => ({ file: basename(file), sha256: sha256(readFileSync(file)) })),
    key_id: hash("key id"),
    versions: { spanward: VERSION, node: process.versions.node, instrumentation: [...scopes.values()] },
    files: Array.from(files, ([file, content]) => ({ file, sha256: sha256(content) })),
  };
}

/** The bundle's files by name. All that they say of the trace comes from the spans as they left the stages. */
export function bundleOf(run: FinishedRun, provenance: Provenance): Map<string, string> {
  const audit = {
    trace_id: run.traceId,
    case_id: run.caseId ?? null,
    run: valueToJson(run.summary),
    calls: run.calls.map(auditRecord),
  };
  const files = new Map([
    ["audit.json", indented(audit)],
    ["trace.jsonl", run.spans.map((span) => `${encodeJson({ signal: "traces", items: [span] })}\n`).join("")],
  ]);
  return files.set("manifest.json", indented(manifestOf(run, files, provenance)));
}
