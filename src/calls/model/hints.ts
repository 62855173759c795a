import { numberAt, stringAt, type Attributes } from "../../base/model/common.ts";
import { toMs, type Span } from "../../base/model/span.ts";
import { HINT_ATTRIBUTES, HINT_OUTCOMES, type Hints } from "../../sdk/attributes/calls.ts";
import { SIDE_EFFECTS } from "../../sdk/attributes/layers.ts";
import { parseAttribute } from "../dialects/embedded.ts";
import type { Evaluation } from "./call.ts";

function wordAt<Word extends string>(attributes: Attributes, key: string, words: readonly Word[]): Word | undefined {
  const word = stringAt(attributes, key)?.trim().toLowerCase();
  return words.find((known) => known === word);
}

function secondsAt(attributes: Attributes, key: string): number | undefined {
  const seconds = numberAt(attributes, key) ?? Number(stringAt(attributes, key));
  return Number.isFinite(seconds) && seconds >= 0 ? seconds : undefined;
}

/** A list of names. Some SDKs turn every list into text, as JSON or with commas. */
function namesAt(attributes: Attributes, key: string): string[] | undefined {
  const parsed = parseAttribute(attributes.get(key) ?? null);
  const items = typeof parsed === "string" ? parsed.split(",") : parsed;
  if (!Array.isArray(items)) return undefined;
  return items.flatMap((item) => (typeof item === "string" && item.trim() !== "" ? [item.trim()] : []));
}

/** A span's `spanward.hint.*` attributes, or undefined for none. A hint that makes no sense is left out. */
export function readHints(attributes: Attributes): Hints | undefined {
  if (!HINT_ATTRIBUTES.some(({ key }) => attributes.has(key))) return undefined;
  const hints: Hints = {
    fieldsRequested: namesAt(attributes, "spanward.hint.fields_requested"),
    dataAgeSeconds: secondsAt(attributes, "spanward.hint.data_age_seconds"),
    freshnessHorizonSeconds: secondsAt(attributes, "spanward.hint.freshness_horizon_seconds"),
    sideEffect: wordAt(attributes, "spanward.hint.side_effect", SIDE_EFFECTS),
    idempotencyKey: stringAt(attributes, "spanward.hint.idempotency_key"),
    outcome: wordAt(attributes, "spanward.hint.outcome", HINT_OUTCOMES),
    outcomeMethod: stringAt(attributes, "spanward.hint.outcome_method"),
  };
  const given = Object.entries(hints).filter(([, value]) => value !== undefined);
  return given.length > 0 ? Object.fromEntries(given) : undefined;
}

/** A span's evaluations: its events, as the conventions have them, and its own attributes if it is an evaluator's. */
export function readEvaluations(span: Span): Evaluation[] | undefined {
  const evaluations: Evaluation[] = [];
  const add = (attributes: Attributes, time: bigint): void => {
    const name = stringAt(attributes, "gen_ai.evaluation.name");
    if (name === undefined) return;
    const label = stringAt(attributes, "gen_ai.evaluation.score.label");
    const score = numberAt(attributes, "gen_ai.evaluation.score.value");
    evaluations.push({ name, label, score, timeMs: toMs(time) });
  };
  add(span.attributes, span.endTimeUnixNano);
  for (const event of span.events) add(event.attributes, event.timeUnixNano || span.endTimeUnixNano);
  return evaluations.length > 0 ? evaluations : undefined;
}
