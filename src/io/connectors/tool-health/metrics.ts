import { hasResultEnvelope, isVerified } from "../../../judge/verdicts/rates.ts";
import { FINDINGS, readFindings } from "../../../sdk/attributes/findings.ts";
import type { JudgedCall } from "../../../sdk/attributes/judged-calls.ts";
import type { LayerVerdict } from "../../../sdk/attributes/layers.ts";

export type Labels = [key: string, value: string | undefined][];

export interface CallMetric {
  readonly name: string;
  readonly description: string;
  /** Labels beyond the tool and its server. Their values are enums. */
  labels?(layers: LayerVerdict): Labels;
  /** Undefined where the call has no part in the series. False keeps it at zero, so that a ratio has its numerator. */
  counts(call: JudgedCall, layers: LayerVerdict): boolean | undefined;
  /** A correction adds to it only if the verdict that it replaces did not. */
  readonly oncePerCall?: true;
  readonly needsAttempts?: true;
}

const byLayer = ({ state, failed }: LayerVerdict): Labels => [
  ["spanward.call.state", state],
  ["spanward.layer.failed", failed],
];

export const CALL_METRICS: readonly CallMetric[] = [
  {
    name: "spanward.tool.calls",
    description: "Attempted calls, by their first verdict.",
    labels: byLayer,
    counts: ({ countsAsCall }) => countsAsCall || undefined,
  },
  {
    name: "spanward.tool.corrections",
    description: "Verdicts that later evidence replaced, by the new verdict.",
    labels: byLayer,
    counts: ({ countsAsCall }) => !countsAsCall || undefined,
  },
  {
    name: "spanward.tool.results",
    description: "Calls that got a result envelope, whatever it said.",
    counts: ({ verdict }) => hasResultEnvelope(verdict),
    oncePerCall: true,
  },
  {
    name: "spanward.tool.verified",
    description: "Calls whose outcome was seen at the destination.",
    counts: ({ verdict }) => isVerified(verdict),
    oncePerCall: true,
  },
  {
    name: "spanward.tool.errors",
    description: "Calls answered with a JSON-RPC error (protocol) or with isError (tool).",
    labels: ({ channel }) => [["spanward.error.channel", channel]],
    counts: (_call, { channel }) => channel !== undefined || undefined,
    oncePerCall: true,
  },
  {
    name: "spanward.tool.first_failures",
    description: "First attempts that failed.",
    counts: ({ verdict }, { failed }) =>
      failed !== undefined && Number(verdict.get("spanward.call.attempt") ?? 1) === 1,
    oncePerCall: true,
    needsAttempts: true,
  },
  {
    name: "spanward.tool.recoveries",
    description: "Retries that made good a failed attempt.",
    counts: ({ verdict }, { state }) =>
      verdict.get("spanward.call.recovered") === true && (state === "verified" || state === "unverified"),
    oncePerCall: true,
    needsAttempts: true,
  },
  ...FINDINGS.map((finding): CallMetric => ({
    name: "spanward.tool.findings",
    description: "Calls with a finding.",
    labels: () => [["spanward.finding", finding]],
    counts: ({ verdict }) => readFindings(verdict).includes(finding) || undefined,
    oncePerCall: true,
  })),
];
