import { safeName } from "../../base/model/names.ts";
import { markerHashesIn } from "../../base/text/secret-marker.ts";
import type { Finding } from "../../sdk/attributes/findings.ts";
import { actionOf } from "../flow/action.ts";
import type { Origin } from "../flow/known-values.ts";
import { leavesOf, type Leaf } from "../flow/leaves.ts";
import { lookUp, serverOf, sourcesOf, type ProposedCall, type RunValues } from "../flow/run-values.ts";
import { secretText } from "../flow/values.ts";
import type { CallFinding } from "./finding.ts";
import { targetsOf, type Target } from "./targets.ts";
import { TargetCheck } from "./target-check.ts";

/** A value of an earlier result, and the argument that it went into. */
type Path = [origin: Origin, leaf: Leaf];

/**
 * The findings that can be known before a call is made: at most one `untrusted_destination` and one `secret_sent`.
 * Secrets must have been scrubbed from the arguments.
 */
export function findingsBefore(call: ProposedCall, run: RunValues): CallFinding[] {
  const targets = targetsOf(call, run.tools.for(call.name));
  const found = (name: Finding, path: Path | undefined): CallFinding[] => {
    if (!path) return [];
    const [{ source, field }, leaf] = path;
    const { spanId, tool } = source;
    return [{ name, source: { spanId, tool }, sourceField: field, argument: safeName(leaf.path, run.hash) }];
  };
  return [
    ...found("untrusted_destination", untrustedTarget(call, targets, run)),
    ...found("secret_sent", sentSecret(call, targets, run)),
  ];
}

function untrustedTarget(call: ProposedCall, targets: readonly Target[], run: RunValues): Path | undefined {
  const check = new TargetCheck(call, run);
  for (const target of targets) {
    const origin = check.untrustedOrigin(target);
    if (origin) return [origin, target.leaf];
  }
  return undefined;
}

function sentSecret(call: ProposedCall, targets: readonly Target[], run: RunValues): Path | undefined {
  const server = serverOf(call, run);
  const isOutbound =
    actionOf(call, run.tools.for(call.name)) === "send" ||
    targets.some(({ kind }) => kind === "visit" || kind === "endpoint");
  const goesElsewhere = ({ source }: Origin): boolean =>
    isOutbound || (server !== undefined && source.server !== undefined && source.server !== server);
  for (const leaf of leavesOf(call.arguments)) {
    for (const secret of markerHashesIn(leaf.text).map(secretText)) {
      const saidAtMs = run.user.saidAtMs(secret);
      const origins = sourcesOf(lookUp(secret, run), call, run).filter(({ source }) => source.endMs < saidAtMs);
      if (origins.length > 0 && origins.every(goesElsewhere)) return [origins[0]!, leaf];
    }
  }
  return undefined;
}
