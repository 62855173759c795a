// What one call teaches the profiles of the tools involved.
import { countComparison } from "../../calls/profile/agreements.ts";
import {
  count,
  countByName,
  movingFields,
  noteDefinition,
  type LearnedTool,
} from "../../calls/profile/learned-tool.ts";
import type { LearnedTools } from "../../calls/profile/learned-tools.ts";
import type { ResultShape } from "../../calls/profile/result-shape.ts";
import { countGap, learnShape, type ShapeGap, type OncePerRun } from "../../calls/profile/shape.ts";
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
interface Observation {
  readonly hashed: HashedCall;
  readonly definition: ToolDefinition;
  readonly service: string;
  /** Undefined for a result that says nothing of the tool's usual shape. */
  readonly shape: ResultShape | undefined;
  readonly gap: ShapeGap | undefined;
  readonly comparison: Comparison | undefined;
  readonly isDoubted: boolean;
}

/** Updates the profiles. Returns a change of the call's tool, if this is the call at which it has come to last. */
export function learnFrom(seen: Observation, tools: LearnedTools, index: ResultIndex): LastingChange | undefined {
  const { hashed, comparison, isDoubted } = seen;
  const tool = tools.get(hashed.tool);
  const once: OncePerRun = (key) => index.isFirstCount(tools.hashName(key));
  const onceForTool: OncePerRun = (key) => once(hashed.tool + key);
  if (!isDoubted) for (const reread of comparison?.rereads ?? []) learnFromReread(tool, reread, tools, onceForTool);
  const changes = [
    learnFromShape(tool, seen, tools, onceForTool),
    learnAgreements(tool, seen, tools, once),
    learnDefinition(tool, seen, tools, onceForTool),
  ];
  tools.keep(hashed.tool, tool);
  return changes.find(Boolean);
}

type Lesson = (
  tool: LearnedTool,
  seen: Observation,
  tools: LearnedTools,
  once: OncePerRun,
) => LastingChange | undefined;

const learnFromShape: Lesson = (tool, { hashed, shape, gap, isDoubted }, tools, once) => {
  if (gap && gap.completeness < 1) {
    const sinceMs = countGap(tool.shape, gap, hashed.startMs, once);
    const kind = gap.isText ? "text_result" : "fields_dropped";
    return sinceMs === undefined ? undefined : { kind, fields: gap.missing, sinceMs };
  }
  if (!shape || isDoubted) return undefined;
  learnShape(tool.shape, shape, once);
  const main = hashed.records.find(({ standing }) => standing !== "possible");
  if (main && once("identity")) countByName(tool.identities, tools.safePath(main.at), true);
  return undefined;
};

/** A doubted result is no evidence of agreement. Its differences do count, or none could ever prove to be ordinary. */
const learnAgreements: Lesson = (tool, { hashed, comparison, isDoubted }, tools, once) => {
  let change: LastingChange | undefined;
  const others = new Map<string, LearnedTool>();
  for (const compared of comparison?.fields ?? []) {
    const { own, other, agreed } = compared;
    // Either tool may come first in a run.
    const pair = [own, other].map((side) => side.tool + side.record + side.field).sort();
    if ((agreed && isDoubted) || !once(`${pair.join()} ${agreed}`)) continue;
    const otherTool = others.get(other.tool) ?? tools.get(other.tool);
    const sinceMs = countComparison(tool, otherTool, compared, hashed.startMs);
    others.set(other.tool, otherTool);
    if (sinceMs === undefined) continue;
    change = { kind: "stopped_agreeing", fields: [...(change?.fields ?? []), own.field], sinceMs };
  }
  for (const [key, otherTool] of others) tools.keep(key, otherTool);
  return change;
};

const learnDefinition: Lesson = (tool, { hashed, definition, service }, { hashName }, once) => {
  const { inputSchema, outputSchema, description } = definition;
  const hashes = [
    ["input_schema", inputSchema && schemaHash(inputSchema)],
    ["output_schema", outputSchema && schemaHash(outputSchema)],
    ["description", description && hashName(description)],
  ] as const;
  const [changed] = hashes.filter(
    ([part, hash]) => hash && once(hash) && noteDefinition(tool, { part, seenBy: hashName(service), hash }),
  );
  return changed && { kind: changed[0], sinceMs: hashed.startMs };
};

/** A field that differs between two reads moved by itself, or was changed by the one tool that was called between. */
function learnFromReread(tool: LearnedTool, reread: Reread, tools: LearnedTools, once: OncePerRun): void {
  const before = new Map(reread.earlier.record.facts.map(({ name, value }) => [name, value]));
  const fields = reread.now.record.facts
    .filter(({ name }) => before.has(name))
    .map(({ name, path, value }) => ({ path: tools.safePath(path), moved: before.get(name) !== value }));
  const [writer, ...others] = new Set(reread.writes.map((write) => write.tool));
  if (writer === undefined) {
    for (const { path, moved } of fields) {
      const isFollowed = moved || tool.moves.some(([known]) => known === path);
      if (isFollowed && once(`moved ${path} ${moved}`)) countByName(tool.moves, path, moved);
    }
  } else if (others.length === 0) {
    const moving = movingFields(tool);
    const changed = fields.some(({ path, moved }) => moved && !moving.includes(path));
    if (once(`wrote ${writer} ${changed}`)) count(tools.get(writer).changesReads, changed);
  }
}
