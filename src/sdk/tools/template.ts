import { z } from "zod";
import { stringifyJson, type Json, type JsonObject } from "../../base/json/json.ts";
import { isScrubbed } from "../../base/text/secret-marker.ts";
import type { Hints } from "../attributes/calls.ts";

export interface TemplateValues {
  readonly arguments: Json | undefined;
  readonly result: Json | undefined;
  readonly hints: Hints;
}

const PLACEHOLDER = /\{(idempotency_key|(?:arguments|result)(?:\.[^.{}[\]\s]+|\[\d+\])*)\}/g;
const FIX = "write values from the call as {arguments.id}, {result.rows[0].id} or {idempotency_key}";

/** Text with placeholders for values from the call. */
export const template = z
  .string({ error: (issue) => (issue.input === undefined ? undefined : "expected text; put quotes around {…}") })
  .min(1)
  .refine((text) => !/[{}]/.test(text.replace(PLACEHOLDER, "")), FIX);

/** The value at a path such as `rows[0].id`. */
export function valueAtPath(root: Json | undefined, path: string): Json | undefined {
  let value = root;
  for (const key of path.match(/[^.[\]]+/g) ?? []) {
    if (typeof value !== "object" || value === null || !Object.hasOwn(value, key)) return undefined;
    value = (value as JsonObject)[key];
  }
  return value;
}

export const toText = (value: Json): string => (typeof value === "string" ? value : stringifyJson(value, true));

interface Filled {
  readonly text: string;
  /** What the placeholders stood for, in order and unescaped. */
  readonly values: readonly string[];
}

/** Puts the call's values into a template. Undefined when the call lacks one of them, or it was scrubbed. */
export function fill(source: string, call: TemplateValues, escape = (value: string) => value): Filled | undefined {
  const root = {
    arguments: call.arguments ?? null,
    result: call.result ?? null,
    idempotency_key: call.hints.idempotencyKey ?? null,
  };
  const values: string[] = [];
  let complete = true;
  const text = source.replace(PLACEHOLDER, (_placeholder, path: string) => {
    const found = valueAtPath(root, path) ?? null;
    const value = toText(found);
    complete &&= found !== null && !isScrubbed(value);
    values.push(value);
    return escape(value);
  });
  return complete ? { text, values } : undefined;
}
