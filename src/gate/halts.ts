// A blocked result halts its run, and a halted run may only read.
import { safeName } from "../base/model/names.ts";
import type { Calibration } from "../sdk/attributes/calibration.ts";
import type { GatedCall } from "./gated-call.ts";
import type { Block } from "./judge.ts";
import { denialOf, objection, type Denial, type Objection } from "./objection.ts";

/** The key of the mark by which a gate in shadow remembers that it would have halted a run. */
const shadowKey = (runId: string): string => `shadow halt ${runId}`;

const ONLY_READS = "Only read-only tools may be called. Tell the user, who can";

export function checkHalt({ gate, run, writes }: GatedCall): Objection | undefined {
  const { state, config } = gate;
  if (writes === false) return undefined;
  const halt = state.haltOf(run.traceId);
  if (halt) {
    const cause = halt.tool ? `a result of ${halt.tool} was blocked` : "its state cannot be read";
    const advice = `This run is halted, because ${cause} (${halt.rule}). ${ONLY_READS} check the data and run ${gate.releaseCommand(halt.runId)}.`;
    return { reason: "halted", advice };
  }
  if (state.isFailing && config.mayHalt) return objection("state_failed");
  if (config.mayHalt && state.hasLost("halts", config.settings.halt_for)) {
    const advice = `The gates' record of halts was damaged, so its run may be halted. ${ONLY_READS} accept that with ${gate.releaseCommand("--all")}.`;
    return { reason: "state_failed", advice };
  }
  const wouldBeHalted = config.settings.shadow && state.marks.get(shadowKey(run.traceId));
  return wouldBeHalted ? { reason: "halted", advice: "" } : undefined;
}

function faultOf({ contradiction, conflictFields = [], completeness = 1, currency = 1 }: Calibration): string {
  if (contradiction) return `It contradicts an earlier result of this run on ${conflictFields.join(", ")}.`;
  if (completeness < 1) return `It has only ${Math.round(completeness * 100)}% of the fields that are needed.`;
  return currency < 0.5 ? "Its data is out of date." : "A policy forbids its use.";
}

/** Halts the run, unless the block is waived. Returns what the model gets in place of the result, if anything. */
export function actOnBlock(gated: GatedCall, calibration: Calibration, { action, waiver }: Block): Denial | undefined {
  const { gate, call } = gated;
  const { traceId: runId, window } = gated.run;
  const { settings } = gate.config;
  const [tool, rule, atMs] = [safeName(call.name, gate.hash), calibration.rule ?? "block", gate.clock()];
  const expiresMs = atMs + (window ? Math.min(settings.window, settings.halt_for) : settings.halt_for);
  if (waiver === "shadow") gate.state.marks.put(shadowKey(runId), { tool, atMs }, expiresMs);
  if (waiver) return undefined;

  // The window must not end before the halt does.
  if (window) window.endsMs = Math.max(window.endsMs, expiresMs);
  gate.state.halt({ runId, spanId: call.spanId, tool, rule, atMs, expiresMs });
  gate.logger.warn("a result was blocked, and its run is halted", { run: runId, tool, rule });
  if (action === "halt") return undefined;
  const advice = `The tool did run. ${faultOf(calibration)} Do not guess at it or act on the earlier data. The run is halted, and only read-only tools may be called. Tell the user, who can check the data and run ${gate.releaseCommand(runId)}.`;
  return denialOf("withhold", { reason: "block", rule, advice }, runId);
}
