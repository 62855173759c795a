// The contract that a tool's traffic supports, with the evidence for each part of it.
import { fieldName, idKindOf } from "../fields/field-names.ts";
import { WRAPPERS } from "../fields/vocabulary.ts";
import { differsOften, type Agreement } from "./agreements.ts";
import { movingFields, SURE_RUNS, type LearnedTool } from "./learned-tool.ts";
import { guessedWrites, parseToolKey } from "./profile.ts";
import { parentOf } from "./result-shape.ts";
import { isAlwaysGiven } from "./shape.ts";
import { writesByName } from "./verbs.ts";

/** One key of a contract. */
export interface Suggestion {
  readonly key: "read_only" | "entity" | "fields" | "may_change";
  readonly value: boolean | string[] | string[][];
  readonly evidence: string[];
}

/** A name that was hashed or left out cannot be written in a contract. */
const isWritable = (path: string): boolean => !/\bh_[\da-f]{16}\b|\*/.test(path);
const nameOf = ({ other }: Agreement): string => parseToolKey(other.tool)[1];

/** Whether the fields agree in over nine runs of ten. A contradiction that was caught must not change the draft. */
const usuallyAgrees = ({ yes, no, onlyValue }: Agreement): boolean =>
  yes + no >= SURE_RUNS && no * 9 < yes && onlyValue === undefined;

const differences = (one: Agreement): string => `differed from ${nameOf(one)} in ${one.no} of ${one.yes + one.no} runs`;

/** The keys of a contract for the tool. There are none until it has been seen in enough runs. */
export function suggestionsFor(tool: LearnedTool): Suggestion[] {
  if (tool.shape.runs < SURE_RUNS) return [];
  const entity = entityOf(tool);
  return [readOnlyOf(tool), entity, fieldsOf(tool), entity && mayChangeOf(tool)].filter((one) => one !== undefined);
}

/** Drafts `read_only: false`. It never drafts `true`, which would allow retries: traffic cannot prove that. */
function readOnlyOf(tool: LearnedTool): Suggestion | undefined {
  const writes = guessedWrites(tool.name, tool);
  const { yes, no } = tool.changesReads;
  const asWriter = (evidence: string): Suggestion => ({ key: "read_only", value: false, evidence: [evidence] });
  if (writes?.value)
    return asWriter(
      writes.basis === "learned" ? `changed a later read in ${yes} of ${yes + no} runs` : "going by its name",
    );
  // A contract with `fields` marks a reader. A tool of no known kind that mostly differs from a reader may be a writer.
  const differing = tool.agreements.find(
    (one) => one.own.entity && differsOften(one) && one.no > one.yes && writesByName(nameOf(one)) === false,
  );
  return !writes && differing
    ? asWriter(`may write: its ${differing.own.field} mostly differed from ${nameOf(differing)}`)
    : undefined;
}

/** The fields of the main record, which is inside any list or wrapper that holds the whole answer. */
function fieldsOf({ shape }: LearnedTool): Suggestion | undefined {
  if (shape.forms.text !== undefined) return undefined;
  const at = (parent: string) =>
    shape.fields.filter((field) => isAlwaysGiven(field) && parentOf(field.path) === parent);
  const top = at("");
  const isRecord = top.length > 3 || top.some(({ path }) => idKindOf(path) === "record");
  const isWrapper = ({ path }: { path: string }): boolean => !isRecord && WRAPPERS.has(fieldName(path).key);
  const inner = top.filter(isWrapper).flatMap(({ path }) => [...at(path), ...at(`${path}[]`)]);
  const fields = inner.length > 0 ? inner : top;
  if (fields.length === 0) return undefined;
  const runs = Math.min(...fields.map((field) => field.runs));
  const value = fields.map(({ path }) => path);
  return { key: "fields", value, evidence: [`in the results of ${runs} of ${shape.runs} runs`] };
}

/** The record that the result is about, and any other kind on which another tool has always agreed. */
function entityOf({ identities, agreements, shape }: LearnedTool): Suggestion | undefined {
  // A joint id may include ids of other records, and every table has an `id`. Those are drafted only from an agreement.
  const [record, tally] =
    identities.find(([at, { yes }]) => /^[^[*]*#(?!id$)[^,]*$/.test(at) && yes >= SURE_RUNS) ?? [];
  const kinds = new Map<string, string>();
  const agreed = agreements.filter((one) => one.own.entity && usuallyAgrees(one)).sort((a, b) => b.yes - a.yes);
  const isQualified = agreed.some(({ own }) => own.record === record && own.entity!.length > 1);
  if (record && !isQualified)
    kinds.set(record.slice(record.indexOf("#") + 1), `named the result in ${tally!.yes} of ${shape.runs} runs`);
  for (const agreement of agreed) {
    const { own, yes, no } = agreement;
    const fields = own.entity!.join();
    if (!kinds.has(fields))
      kinds.set(fields, `${own.field} agreed with ${nameOf(agreement)} in ${yes} of ${yes + no} runs`);
  }
  const all = [...kinds].filter(([fields]) => isWritable(fields));
  if (all.length === 0) return undefined;
  const value = all.map(([fields]) => fields.split(","));
  const evidence = all.map(([fields, why]) => `${fields}: ${why}`);
  for (const one of agreements) {
    if (one.own.entity && one.no > 0 && !differsOften(one))
      evidence.push(`${one.own.field}: ${differences(one)}, which this contract would block`);
  }
  return { key: "entity", value: value.length === 1 ? value[0]! : value, evidence };
}

/** The fields that differ in ordinary runs. With `entity`, they would otherwise be compared and block those runs. */
function mayChangeOf(tool: LearnedTool): Suggestion | undefined {
  const reasons = new Map<string, string>();
  for (const agreement of tool.agreements) {
    // One of the two tools needs `may_change`. A reader's would apply against every tool, so a possible writer gets it.
    const belongsToOther = writesByName(tool.name) === false && writesByName(nameOf(agreement)) !== false;
    const { own } = agreement;
    if (own.entity && differsOften(agreement) && !belongsToOther) reasons.set(own.field, differences(agreement));
  }
  const sure = tool.agreements.filter(usuallyAgrees).map(({ own }) => own.field);
  for (const field of movingFields(tool))
    if (!sure.includes(field)) reasons.set(field, "changes from one read to the next");
  const all = [...reasons].filter(([field]) => isWritable(field));
  if (all.length === 0) return undefined;
  return {
    key: "may_change",
    value: all.map(([field]) => field),
    evidence: all.map(([field, why]) => `${field}: ${why}`),
  };
}
