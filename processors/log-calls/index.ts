import { z } from "zod";
import type { LogRecord } from "../../src/base/model/log.ts";
import type { Span } from "../../src/base/model/span.ts";
import { LOG_CALL_ATTRIBUTES } from "../../src/sdk/attributes/log-calls.ts";
import { TIER } from "../../src/sdk/attributes/redaction.ts";
import { defineConnector } from "../../src/sdk/components/connector.ts";
import { CODING_AGENTS } from "./coding-agents.ts";
import { logDialect } from "./dialect.ts";
import { evidenceOf } from "./evidence.ts";
import { spansFrom } from "./records.ts";
import { compileDialect } from "./spans.ts";

export const logCalls = defineConnector({
  type: "log_calls",
  description:
    "Makes spans of the prompts, model calls and tool calls that coding agents log, and carries logged exceptions and evaluations to their spans.",
  signals: ["logs"],
  produces: ["traces"],
  config: z.strictObject({
    events: z.array(logDialect).default([]).describe("Your own kinds of record. The first that fits applies."),
  }),
  writes: LOG_CALL_ATTRIBUTES,
  create({ events }, { key }) {
    const dialects = [...events, ...CODING_AGENTS].map((row) => compileDialect(row, key));
    function spanFor(record: LogRecord): Span | undefined {
      // It has come through another spanward, which has made its spans already.
      if (record.attributes.has(TIER)) return undefined;
      for (const convert of dialects) {
        const span = convert(record);
        if (span) return span;
      }
      return evidenceOf(record);
    }
    return { convert: (batch) => spansFrom(batch, spanFor) };
  },
});
