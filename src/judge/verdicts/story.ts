// What happened to a call and what to do about it, in sentences.
import { stringAt, type Attributes } from "../../base/model/common.ts";
import { readCalibration, type Calibration } from "../../sdk/attributes/calibration.ts";
import { readLayerVerdict } from "../../sdk/attributes/layers.ts";
import { describeFindings } from "./findings.ts";
import {
  ADVICE,
  failureCode,
  failureWords,
  FINDING_WORDS,
  NO_ADVICE,
  WAIT_ADVICE,
  wordIn,
  type Namer,
} from "./wording.ts";

/** One thing that happened, with the advice that goes with it. */
type Point = [happened: string, advice?: string];

const UNITS = [
  [86_400, "days"],
  [3600, "hours"],
  [60, "minutes"],
] as const;

const BOUNDARIES = {
  model: "The model asked for something that cannot work.",
  client: "The fault is on the client's side.",
  server: "The fault is the server's.",
  downstream: "The fault is in a service that the tool called.",
};

const GATE_ACTIONS = {
  flag: "The gate passed the result on, flagged.",
  ask: "The gate asked a person first.",
  refuse: "The gate refused the call. The server never saw it.",
  withhold: "The gate withheld the result from the model.",
  halt: "The gate halted the run here.",
};

function timeSpan(seconds: number): string {
  const [size, unit] = UNITS.find(([least]) => seconds >= 2 * least) ?? [1, "seconds"];
  return `${Math.round(seconds / size)} ${unit}`;
}

function* ending(verdict: Attributes): Generator<Point> {
  const read = readLayerVerdict(verdict);
  if (!read) return;
  const { state, failed, reason, expected, requiredScope } = read;
  const advice = wordIn(ADVICE, read.nextAction);
  if (state === "waiting") yield ["The call waits for an approval, a sign-in, input or a task.", WAIT_ADVICE];
  if (state === "uncertain" && !failed) yield ["Whether the call took effect is not known.", advice];
  if (!failed) return;
  const code = failureCode(read);
  const failure = `The call failed: ${failureWords(failed, reason)}${code ? ` (${code})` : ""}.`;
  if (verdict.get("spanward.call.recovered") === true) yield [`${failure} A later attempt succeeded.`];
  else if (expected) {
    yield [`${failure} Agents meet such answers as they work.`, "Nothing, if the agent went on to finish its task."];
  } else yield [failure, advice ?? NO_ADVICE];
  const boundary = wordIn(BOUNDARIES, read.boundary);
  if (boundary) yield [boundary];
  if (requiredScope) yield [`The server asked for the scope ${requiredScope}.`];
  if (state === "uncertain") yield ["It may have taken effect all the same."];
  else if (read.sideEffect === "partial") yield ["Part of its work was done."];
}

function* doubts(calibration: Partial<Calibration>, nameOfSpan: Namer): Generator<Point> {
  const { conflictSpanId, conflictTool, completeness = 1, currency = 1, rule, ruleError } = calibration;
  if (conflictSpanId) {
    const own = calibration.conflictFields?.join(", ") || "a field";
    const theirs = `${calibration.conflictOtherFields?.join(", ") || own} in ${nameOfSpan(conflictSpanId)}`;
    const advice = "Find out at the source which of the two is right, before anything acts on either.";
    yield [
      `Its ${own} disagrees with ${theirs}${conflictTool ? ` (${conflictTool})` : ""}, for the same record.`,
      advice,
    ];
  }
  if (completeness < 1) {
    const missing = calibration.missingFields?.join(", ") || "some expected fields";
    yield [`The result lacks ${missing}.`, "Read it again, or check whether the tool has changed."];
  }
  if (currency < 0.9) {
    const { ageSeconds: age, horizonSeconds: horizon } = calibration;
    const limit = horizon === undefined ? "" : `, and is worthless after ${timeSpan(horizon)}`;
    const state = age === undefined ? "not known to be current" : `${timeSpan(age)} old${limit}`;
    yield [`Its data is ${state}.`, "Get fresh data."];
  }
  if (ruleError) yield [`The rule ${rule} could not be evaluated (${ruleError}).`, "Correct the rule."];
}

function* trust(verdict: Attributes, nameOfSpan: Namer): Generator<Point> {
  const calibration = readCalibration(verdict);
  const { tier, rule = "", basis } = calibration;
  if (tier !== "review" && tier !== "block") return;
  const points = [...doubts(calibration, nameOfSpan)];
  yield* points;
  if (points.length === 0) yield [`The rule ${rule} held for its result.`, "Check the result against that rule."];
  if (basis === "learned") yield ["This goes by the tool's earlier results."];
  if (basis === "inferred") yield ["This is a guess from names."];
}

function* others(verdict: Attributes, nameOfSpan: Namer): Generator<Point> {
  for (const { name, text } of describeFindings(verdict, nameOfSpan)) {
    yield [`${FINDING_WORDS[name].title}: ${text}.`, FINDING_WORDS[name].advice];
  }
  const violation = stringAt(verdict, "spanward.call.retry_violation");
  if (violation === "over_budget")
    yield ["It was tried more often than its failure allows.", "Limit the agent's retries."];
  if (violation === "after_side_effect") {
    yield ["It repeats a call that may have taken effect.", "Check that the effect did not happen twice."];
  }
  const action = wordIn(GATE_ACTIONS, stringAt(verdict, "spanward.call.gate_action"));
  if (action) yield [action];
}

export function storyOf(verdict: Attributes, nameOfSpan: Namer): { happened: string[]; advice: string[] } {
  const points = [...ending(verdict), ...trust(verdict, nameOfSpan), ...others(verdict, nameOfSpan)];
  return {
    happened: points.map(([happened]) => happened),
    advice: [...new Set(points.flatMap(([, advice]) => advice ?? []))],
  };
}
