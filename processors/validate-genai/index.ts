import { z } from "zod";
import { safeName } from "../../src/base/model/names.ts";
import { CONVENTIONS_VERSION } from "../../src/calls/genai/conventions.ts";
import { departuresOf, type DepartureKind } from "./departures.ts";
import { FINDINGS_KEY, VALID_KEY, VALIDATION_ATTRIBUTES } from "../../src/sdk/attributes/genai.ts";
import { logKindOf } from "../../src/sdk/attributes/log-calls.ts";
import { defineProcessor } from "../../src/sdk/components/processor.ts";

const MAX_DEPARTURES = 32;

export const validateGenai = defineProcessor({
  type: "validate_genai",
  description: `Reports where a span departs from the GenAI conventions, version ${CONVENTIONS_VERSION}. It drops nothing.`,
  signals: ["traces"],
  config: z.strictObject({}),
  before: { redact: "it checks what the sender wrote, and redact removes some of that" },
  onError: "mark",
  writes: VALIDATION_ATTRIBUTES,
  create: (_config, context) => {
    const count = context.counter("spanward_genai_findings", "Departures from the GenAI conventions.", ["kind"]);
    return {
      span(span) {
        const { attributes } = span;
        attributes.delete(VALID_KEY);
        attributes.delete(FINDINGS_KEY);
        // A span that was made from a log record is not the sender's.
        const departures = logKindOf(span) ? undefined : departuresOf(span);
        if (!departures) return;
        if (departures.length === 0) return void attributes.set(VALID_KEY, true);
        // Unknown keys have no bound, so they must not crowd out the rest.
        const faults: string[] = [];
        const unknown: string[] = [];
        const amounts = new Map<DepartureKind, number>();
        for (const [kind, key] of departures) {
          const departure = `${kind}:${safeName(key, context.key.hash)}`;
          if (kind === "unknown_key") unknown.push(departure);
          else if (faults.includes(departure)) continue;
          else faults.push(departure);
          amounts.set(kind, (amounts.get(kind) ?? 0) + 1);
        }
        amounts.forEach((amount, kind) => count({ kind }, amount));
        attributes.set(VALID_KEY, faults.length === 0);
        attributes.set(FINDINGS_KEY, faults.sort().concat(unknown.sort()).slice(0, MAX_DEPARTURES));
      },
    };
  },
});
