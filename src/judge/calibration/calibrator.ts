import type { MasterKey } from "../../base/keys/key.ts";
import { stringAt } from "../../base/model/common.ts";
import type { ToolDefinition } from "../../calls/dialects/definitions.ts";
import type { Call } from "../../calls/model/call.ts";
import { SURE_RUNS, type LearnedTool } from "../../calls/profile/learned-tool.ts";
import type { LearnedTools } from "../../calls/profile/learned-tools.ts";
import { parseToolKey, profileOf, toolKey } from "../../calls/profile/profile.ts";
import { shapeOf, type ResultShape } from "../../calls/profile/result-shape.ts";
import { gapIn, isExcused, type Gap } from "../../calls/profile/shape.ts";
import type { Basis, Calibration } from "../../sdk/attributes/calibration.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import { Comparison } from "./contradictions.ts";
import { effectOf, isAnswered, isWrite } from "./effect.ts";
import { saysNothingFound } from "./empty-answer.ts";
import { ResultIndex } from "./result-index.ts";
import { ResultHasher, type CallWithTool } from "./result-hasher.ts";
import { Learner, type LastingChange } from "./learning.ts";
import type { HashedCall, ResultMemory } from "./memory.ts";
import type { Policy } from "./policy.ts";
import { RuleInputs, type CallContext } from "./rule-inputs.ts";
import { choosesShape, rounded, scoresOf, type Scores } from "./scores.ts";
import { decide, type Decision } from "./tier.ts";

const MAX_NAMED_FIELDS = 16;

/** Scores results and gives each its tier. It does no I/O of its own. Without `learned`, it learns nothing. */
export class Calibrator {
  readonly #policy: Policy;
  readonly #tools: ToolContracts;
  readonly #hasher: ResultHasher;
  readonly #sipHasher: ResultHasher;
  readonly #learned: LearnedTools | undefined;
  readonly #learner: Learner | undefined;

  constructor(policy: Policy, tools: ToolContracts, key: MasterKey, learned?: LearnedTools) {
    this.#policy = policy;
    this.#tools = tools;
    this.#hasher = new ResultHasher(tools, key);
    this.#sipHasher = new ResultHasher(tools, key, true);
    this.#learned = learned;
    this.#learner = learned && new Learner(learned);
  }

  /**
   * Give it every call of a run in order, failed ones too: a write that failed may still explain a change. In
   * `beforeComparing`, a gate shares the call, and adds to the memory what other gates shared first.
   */
  calibrate(
    call: Call,
    circumstances: CallContext,
    memory: ResultMemory,
    beforeComparing?: (hashed: HashedCall) => void,
  ): Calibration {
    const { layer } = circumstances;
    const subject = this.#subjectOf(call, circumstances);
    const { learned } = subject;
    const answered = isAnswered(call, layer);
    const history = ResultIndex.of(memory);
    const judgedBefore = history.call(call.id);
    const { hashed, comparison } = judgedBefore
      ? { hashed: judgedBefore, comparison: undefined }
      : this.#compare(subject, answered, memory, beforeComparing);

    const scores = answered ? scoresOf(call, subject.contract, isWrite(subject.effect)) : undefined;
    const { shape, gap } = (scores && learned && this.#compareShape(call, scores, learned)) ?? {};
    const judged: Calibration = scores
      ? this.#judge(subject, circumstances, withGap(scores, gap), hashed)
      : { tier: "unscored" };
    if (!learned || circumstances.seenBefore) return judged;

    const runsSeen = shape && learned.shape.runs < SURE_RUNS ? learned.shape.runs : undefined;
    const ending = answered ? "answered" : layer.failed ? "failed" : "neither";
    const isDoubted = judged.tier === "review" || judged.tier === "block";
    const [definition, service] = [definitionOf(call, circumstances), serviceOf(circumstances)];
    const observation = { hashed, definition, service, ending, shape, gap, comparison, isDoubted } as const;
    return Object.assign(judged, { runsSeen }, this.#describe(this.#learner?.learn(observation, history)));
  }

  #subjectOf(call: Call, circumstances: CallContext): CallWithTool {
    const contract = this.#tools.for(call.name);
    // A tool with no server is a function of the service that calls it.
    const tool = toolKey(contract.server ?? call.server ?? serviceOf(circumstances), call.name);
    const learned = this.#learned?.get(tool);
    const profile = profileOf(call, contract, learned);
    return { call, contract, tool, learned, profile, effect: effectOf(call, contract, profile, circumstances.layer) };
  }

  #compare(
    subject: CallWithTool,
    answered: boolean,
    memory: ResultMemory,
    beforeComparing?: (hashed: HashedCall) => void,
  ): { hashed: HashedCall; comparison: Comparison } {
    const { hashed, isCut } = (memory.usesSipHash ? this.#sipHasher : this.#hasher).hash(subject, answered);
    const isWorthKeeping = hashed.records.length > 0 || hashed.effect !== "read";
    if (isWorthKeeping) beforeComparing?.(hashed);
    const history = ResultIndex.of(memory);
    const comparison = new Comparison(hashed, history, memory.usesSipHash ? undefined : this.#learned);
    const overflowed = memory.overflowed ?? (isCut || undefined);
    hashed.outcome = { conflict: comparison.conflict, skipped: comparison.skipped || undefined, overflowed };
    if (isWorthKeeping) history.add(hashed);
    return { hashed, comparison };
  }

  /** Undefined for an empty answer, and where the call decided the shape. */
  #compareShape(
    call: Call,
    { empty }: Scores,
    tool: LearnedTool,
  ): { shape: ResultShape; gap: Gap | undefined } | undefined {
    if (!this.#learned || call.result === undefined || call.ending !== "returned") return undefined;
    if (empty || saysNothingFound(call.result) || choosesShape(call)) return undefined;
    const shape = shapeOf(call.result, call.arguments, tool.shape.fields, this.#learned);
    const gap = gapIn(shape, tool.shape);
    return gap && isExcused(gap, shape, tool.shape) ? undefined : { shape, gap };
  }

  #judge(
    { call, contract }: CallWithTool,
    circumstances: CallContext,
    scores: Scores,
    { outcome }: HashedCall,
  ): Calibration {
    const { completeness, currency } = scores;
    const { conflict, skipped } = outcome;
    const gap: Calibration["memory"] = circumstances.memoryLost ? "lost" : outcome.overflowed && "overflowed";
    const inputs = new RuleInputs(call, contract, circumstances);
    inputs.empty = scores.empty;
    inputs.memory = gap ?? "complete";

    // Text from a call that is not known to have returned may be an error message.
    const hasResult = call.result !== undefined && call.ending === "returned";
    const isDeclared = completeness?.basis === "declared" || currency?.basis === "declared" || !!contract.entity;
    const basis = isDeclared ? "declared" : (completeness?.basis ?? "inferred");
    const decision =
      decide(this.#policy, inputs, { completeness, currency, conflict }) ??
      withoutRule(hasResult || currency !== undefined, scores.unreadable, basis);
    const wasCompared = hasResult && typeof call.result === "object" && !gap && !skipped;
    return Object.assign(decision, {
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
      memory: decision.tier === "unscored" ? undefined : gap,
    });
  }

  #describe(change: LastingChange | undefined): Partial<Calibration> | undefined {
    if (!change) return undefined;
    const { kind, fields, sinceMs } = change;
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

/** Where no list of tools describes it, its own span may. */
const definitionOf = ({ definition }: Call, { attributes }: CallContext): ToolDefinition => ({
  description: stringAt(attributes, "gen_ai.tool.description") ?? stringAt(attributes, "tool.description"),
  ...definition,
});

/** What was learned only counts where nothing says which fields are needed. */
function withGap(scores: Scores, gap: Gap | undefined): Scores {
  if (!gap || scores.completeness || scores.unreadable) return scores;
  return { ...scores, completeness: { value: rounded(gap.completeness), basis: "learned", missing: gap.missing } };
}

function withoutRule(isScored: boolean, isUnreadable: boolean, basis: Basis): Decision {
  if (isUnreadable) return { tier: "review", rule: "unreadable_result", basis: "declared" };
  return isScored ? { tier: "proceed", basis } : { tier: "unscored" };
}
