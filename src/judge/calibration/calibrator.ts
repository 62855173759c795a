import type { MasterKey } from "../../base/keys/key.ts";
import { stringAt } from "../../base/model/common.ts";
import type { ToolDefinition } from "../../calls/dialects/definitions.ts";
import type { Call } from "../../calls/model/call.ts";
import { countCall, SURE_RUNS, type LearnedTool } from "../../calls/profile/learned-tool.ts";
import type { LearnedTools } from "../../calls/profile/learned-tools.ts";
import { parseToolKey, profileOf, toolKey } from "../../calls/profile/profile.ts";
import { shapeOf, type ResultShape } from "../../calls/profile/result-shape.ts";
import { gapIn, isExcused, type ShapeGap } from "../../calls/profile/shape.ts";
import type { Basis, Calibration } from "../../sdk/attributes/calibration.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import { Comparison } from "./contradictions.ts";
import { effectOf, isAnswered, isWrite } from "./effect.ts";
import { saysNothingFound } from "./empty-answer.ts";
import { ResultIndex } from "./result-index.ts";
import { ResultHasher, type CallWithTool } from "./result-hasher.ts";
import { learnFrom, type LastingChange } from "./learning.ts";
import type { HashedCall, ResultMemory } from "./memory.ts";
import type { Policy } from "./policy.ts";
import { RuleInputs, type CallContext } from "./rule-inputs.ts";
import { choosesShape, rounded, scoresOf, type Scores } from "./scores.ts";
import { decide, type TierDecision } from "./tier.ts";

const MAX_NAMED_FIELDS = 16;

/** Scores results and gives each its tier. It does no I/O of its own. Without `learned`, it learns nothing. */
export class Calibrator {
  readonly #policy: Policy;
  readonly #tools: ToolContracts;
  readonly #hasher: ResultHasher;
  /** For runs that began under the first release. */
  readonly #sipHasher: ResultHasher;
  readonly #learned: LearnedTools | undefined;

  constructor(policy: Policy, tools: ToolContracts, key: MasterKey, learned?: LearnedTools) {
    this.#policy = policy;
    this.#tools = tools;
    this.#hasher = new ResultHasher(tools, key);
    this.#sipHasher = new ResultHasher(tools, key, true);
    this.#learned = learned;
  }

  /**
   * Give it every call of a run in order, failed ones too: a write that failed may still explain a change. In
   * `beforeComparing`, a gate shares the call, and adds to the memory what other gates shared first.
   */
  calibrate(
    call: Call,
    context: CallContext,
    memory: ResultMemory,
    beforeComparing?: (hashed: HashedCall) => void,
  ): Calibration {
    const subject = this.#withTool(call, context);
    const { learned } = subject;
    const answered = isAnswered(call, context.layer);
    const index = ResultIndex.of(memory);
    // A call that is judged again keeps the outcome of its first comparison.
    const earlier = index.call(call.id);
    const [hashed, comparison] = earlier ? [earlier] : this.#compare(subject, answered, memory, beforeComparing);

    const scores = answered ? scoresOf(call, subject.contract, isWrite(subject.effect)) : undefined;
    const { shape, gap } = (scores && learned && this.#compareShape(call, scores, learned)) ?? {};
    const judged: Calibration = scores
      ? this.#judge(subject, context, withGap(scores, gap), hashed)
      : { tier: "unscored" };
    if (!this.#learned || !learned || context.seenBefore) return judged;

    const runsSeen = shape && learned.shape.runs < SURE_RUNS ? learned.shape.runs : undefined;
    if (answered || context.layer.failed) countCall(learned, !answered, hashed.endMs - hashed.startMs);
    const isDoubted = judged.tier === "review" || judged.tier === "block";
    const [definition, service] = [definitionOf(call, context), serviceOf(context)];
    const change = learnFrom({ hashed, definition, service, shape, gap, comparison, isDoubted }, this.#learned, index);
    return Object.assign(judged, { runsSeen }, change && this.#describe(change));
  }

  #withTool(call: Call, context: CallContext): CallWithTool {
    const contract = this.#tools.for(call.name);
    // A tool with no server is a function of the service that calls it.
    const tool = toolKey(contract.server ?? call.server ?? serviceOf(context), call.name);
    const learned = this.#learned?.get(tool);
    const profile = profileOf(call, contract, learned);
    return { call, contract, tool, learned, profile, effect: effectOf(call, contract, profile, context.layer) };
  }

  /** Hashes the result, compares it with the run's earlier ones, and adds it to them. */
  #compare(
    subject: CallWithTool,
    answered: boolean,
    memory: ResultMemory,
    beforeComparing?: (hashed: HashedCall) => void,
  ): [HashedCall, Comparison] {
    const { hashed, isCut } = (memory.usesSipHash ? this.#sipHasher : this.#hasher).hash(subject, answered);
    const isWorthKeeping = hashed.records.length > 0 || hashed.effect !== "read";
    if (isWorthKeeping) beforeComparing?.(hashed);
    const index = ResultIndex.of(memory);
    const comparison = new Comparison(hashed, index, memory.usesSipHash ? undefined : this.#learned);
    const overflowed = memory.overflowed ?? (isCut || undefined);
    hashed.outcome = { conflict: comparison.conflict, skipped: comparison.skipped || undefined, overflowed };
    if (isWorthKeeping) index.add(hashed);
    return [hashed, comparison];
  }

  /** The result's fields against the usual ones. Undefined for an empty answer, and where the call chose its fields. */
  #compareShape(call: Call, { empty }: Scores, tool: LearnedTool): { shape: ResultShape; gap?: ShapeGap } | undefined {
    if (!this.#learned || call.result === undefined || call.ending !== "returned") return undefined;
    if (empty || saysNothingFound(call.result) || choosesShape(call)) return undefined;
    const shape = shapeOf(call.result, call.arguments, tool.shape.fields, this.#learned);
    const gap = gapIn(shape, tool.shape);
    return gap && isExcused(gap, shape, tool.shape) ? undefined : { shape, gap };
  }

  #judge({ call, contract }: CallWithTool, context: CallContext, scores: Scores, { outcome }: HashedCall): Calibration {
    const { completeness, currency } = scores;
    const { conflict, skipped } = outcome;
    const memory: Calibration["memory"] = context.memoryLost ? "lost" : outcome.overflowed && "overflowed";
    const inputs = new RuleInputs(call, contract, context);
    inputs.empty = scores.empty;
    inputs.memory = memory ?? "complete";

    // Text from a call that is not known to have returned may be an error message.
    const hasResult = call.result !== undefined && call.ending === "returned";
    const isDeclared = completeness?.basis === "declared" || currency?.basis === "declared" || !!contract.entity;
    const basis = isDeclared ? "declared" : (completeness?.basis ?? "inferred");
    const decision =
      decide(this.#policy, inputs, { completeness, currency, conflict }) ??
      withoutRule(hasResult || currency !== undefined, scores.unreadable, basis);
    const wasCompared = hasResult && typeof call.result === "object" && !memory && !skipped;
    return {
      completeness: completeness?.value,
      missingFields: this.#names(completeness?.missing),
      currency: currency?.value,
      ageSeconds: currency?.ageSeconds,
      horizonSeconds: currency?.horizonSeconds,
      contradiction: conflict ? true : wasCompared ? false : undefined,
      conflictSpanId: conflict?.spanId,
      conflictTool: conflict?.tool ? this.#hasher.safeName(parseToolKey(conflict.tool)[1]) : undefined,
      conflictFields: conflict?.fields.slice(),
      conflictOtherFields: conflict?.tool ? conflict.otherFields.slice() : undefined,
      memory: decision.tier === "unscored" ? undefined : memory,
      ...decision,
    };
  }

  #describe({ kind, fields, sinceMs }: LastingChange): Partial<Calibration> {
    return { change: kind, changeFields: this.#names(fields), changeSince: new Date(sinceMs).toISOString() };
  }

  /** Paths as an attribute can hold them: a map is written as a list, and a list around the whole result is left out. */
  #names(paths: readonly string[] = []): string[] | undefined {
    const plain = paths
      .slice(0, MAX_NAMED_FIELDS)
      .map((path) => path.replace(/\.?\*/g, "[]").replace(/^(?:\$|\[\])+\./, ""));
    return plain.length > 0 ? plain.map(this.#hasher.safeName) : undefined;
  }
}

const serviceOf = ({ resource }: CallContext): string => stringAt(resource, "service.name") ?? "";

/** The tool's definition. Where no list of tools gives its description, the call's own span may. */
const definitionOf = ({ definition }: Call, { attributes }: CallContext): ToolDefinition => ({
  description: stringAt(attributes, "gen_ai.tool.description") ?? stringAt(attributes, "tool.description"),
  ...definition,
});

/** Takes completeness from what was learned, where nothing says which fields are needed. */
function withGap(scores: Scores, gap: ShapeGap | undefined): Scores {
  if (!gap || scores.completeness || scores.unreadable) return scores;
  return { ...scores, completeness: { value: rounded(gap.completeness), basis: "learned", missing: gap.missing } };
}

function withoutRule(isScored: boolean, isUnreadable: boolean, basis: Basis): TierDecision {
  if (isUnreadable) return { tier: "review", rule: "unreadable_result", basis: "declared" };
  return isScored ? { tier: "proceed", basis } : { tier: "unscored" };
}
