// What one call teaches the profiles of the tools involved.
import { countComparison } from "../../calls/profile/agreements.ts";
import {
  count,
  countByName,
  countCall,
  movingFields,
  noteDefinition,
  type LearnedTool,
} from "../../calls/profile/learned-tool.ts";
import type { LearnedTools } from "../../calls/profile/learned-tools.ts";
import type { ResultShape } from "../../calls/profile/result-shape.ts";
import { countGap, learnShape, type Gap, type OncePerRun } from "../../calls/profile/shape.ts";
import type { ToolDefinition } from "../../calls/dialects/definitions.ts";
import type { ToolChange } from "../../sdk/attributes/calibration.ts";
import { schemaHash } from "../schemas/hash.ts";
import type { Comparison, Reread } from "./contradictions.ts";
import type { ResultIndex } from "./result-index.ts";
import type { HashedCall } from "./memory.ts";

/** A change of a tool that has been accepted as its new normal. */
export interface LastingChange {
  readonly kind: ToolChange;
  readonly fields?: string[];
  readonly sinceMs: number;
}

/** A call that has been judged. */
export interface Observation {
  readonly hashed: HashedCall;
  readonly definition: ToolDefinition | undefined;
  readonly service: string;
  readonly ending: "answered" | "failed" | "neither";
  /** Undefined for a result that says nothing of the tool's usual shape. */
  readonly shape: ResultShape | undefined;
  readonly gap: Gap | undefined;
  readonly comparison: Comparison | undefined;
  readonly isDoubted: boolean;
}

export class Learner {
  readonly #tools: LearnedTools;

  constructor(tools: LearnedTools) {
    this.#tools = tools;
  }

  learn(observation: Observation, history: ResultIndex): LastingChange | undefined {
    const { hashed, ending, comparison, isDoubted } = observation;
    const tool = this.#tools.get(hashed.tool);
    const firstInRun: OncePerRun = (key) => history.isFirstCount(this.#tools.hashName(key));
    const once: OncePerRun = (key) => firstInRun(hashed.tool + key);
    if (ending !== "neither") countCall(tool, ending === "failed", hashed.endMs - hashed.startMs);
    if (!isDoubted) for (const reread of comparison?.rereads ?? []) this.#learnFromReread(tool, reread, once);
    const changes = [
      this.#learnShape(tool, observation, once),
      this.#learnAgreements(tool, observation, firstInRun),
      this.#learnDefinition(tool, observation, once),
    ];
    this.#tools.keep(hashed.tool, tool);
    return changes.find(Boolean);
  }

  #learnShape(
    tool: LearnedTool,
    { hashed, shape, gap, isDoubted }: Observation,
    once: OncePerRun,
  ): LastingChange | undefined {
    if (gap && gap.completeness < 1) {
      const sinceMs = countGap(tool.shape, gap, hashed.startMs, once);
      const kind = gap.isText ? "text_result" : "fields_dropped";
      return sinceMs === undefined ? undefined : { kind, fields: gap.missing, sinceMs };
    }
    if (!shape || isDoubted) return undefined;
    learnShape(tool.shape, shape, once);
    const main = hashed.records.find(({ standing }) => standing !== "possible");
    if (main && once("identity")) countByName(tool.identities, this.#tools.safePath(main.at), true);
    return undefined;
  }

  /** A doubted result is no evidence of agreement. Its differences count, or none could ever prove to be ordinary. */
  #learnAgreements(
    tool: LearnedTool,
    { hashed, comparison, isDoubted }: Observation,
    once: OncePerRun,
  ): LastingChange | undefined {
    let change: LastingChange | undefined;
    const others = new Map<string, LearnedTool>();
    for (const compared of comparison?.fields ?? []) {
      const { own, other, agreed } = compared;
      // Either tool may come first in a run.
      const pair = [own, other].map((side) => side.tool + side.record + side.field).sort();
      if ((agreed && isDoubted) || !once(`${pair.join()} ${agreed}`)) continue;
      const otherTool = others.get(other.tool) ?? this.#tools.get(other.tool);
      const sinceMs = countComparison(tool, otherTool, compared, hashed.startMs);
      others.set(other.tool, otherTool);
      if (sinceMs === undefined) continue;
      change = { kind: "stopped_agreeing", fields: [...(change?.fields ?? []), own.field], sinceMs };
    }
    for (const [key, otherTool] of others) this.#tools.keep(key, otherTool);
    return change;
  }

  #learnDefinition(
    tool: LearnedTool,
    { hashed, definition = {}, service }: Observation,
    once: OncePerRun,
  ): LastingChange | undefined {
    const { inputSchema, outputSchema, description } = definition;
    const seenBy = this.#tools.hashName(service);
    const hashes = [
      ["input_schema", inputSchema && schemaHash(inputSchema)],
      ["output_schema", outputSchema && schemaHash(outputSchema)],
      ["description", description && this.#tools.hashName(description)],
    ] as const;
    const [changed] = hashes.filter(
      ([part, hash]) => hash && once(hash) && noteDefinition(tool, { part, seenBy, hash }),
    );
    return changed && { kind: changed[0], sinceMs: hashed.startMs };
  }

  /** A field that differs moved by itself, or was moved by the one tool that was called between. */
  #learnFromReread(tool: LearnedTool, { earlier, now, writes }: Reread, once: OncePerRun): void {
    const before = new Map(earlier.record.facts.map(({ name, value }) => [name, value]));
    const fields = now.record.facts
      .filter(({ name }) => before.has(name))
      .map(({ name, path, value }) => ({ path: this.#tools.safePath(path), moved: before.get(name) !== value }));
    const [suspect, ...others] = new Set(writes.map((write) => write.tool));
    if (suspect === undefined) {
      for (const { path, moved } of fields) {
        const isFollowed = moved || tool.moves.some(([known]) => known === path);
        if (isFollowed && once(`moved ${path} ${moved}`)) countByName(tool.moves, path, moved);
      }
    } else if (others.length === 0) {
      const moving = movingFields(tool);
      const changed = fields.some(({ path, moved }) => moved && !moving.includes(path));
      if (once(`wrote ${suspect} ${changed}`)) count(this.#tools.get(suspect).changesReads, changed);
    }
  }
}
