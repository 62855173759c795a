import { z } from "zod";
import type { Span } from "../../src/base/model/span.ts";
import { globMatcher } from "../../src/base/text/glob.ts";
import { conditions, sourceKeys, testsOf } from "../../src/calls/dialects/conditions.ts";
import { asPlainText } from "../../src/calls/dialects/sources.ts";
import { add, aliasesOf, copy } from "./additions.ts";

const NAME = "<name>";

export const toolSpanShape = z
  .strictObject({
    span_name: z
      .string()
      .min(1)
      .refine(
        (pattern) => !pattern.includes(NAME) || !/\*|<name>/.test(pattern.replace(NAME, "")),
        `expected either one ${NAME} or any number of *, not both`,
      )
      .describe("The span's name. `<name>` stands for the tool's name, or `*` for any text."),
    when: conditions.describe("Attributes that the span must have. A list gives alternatives, and `*` is any text."),
    name: sourceKeys.describe("The attribute that holds the tool's name."),
    call_id: sourceKeys.describe("The attribute that holds the model's id for the call."),
    arguments: sourceKeys.describe("The attribute that holds the arguments."),
    result: sourceKeys.describe("The attribute that holds the result."),
    server: sourceKeys.describe("The attribute that names the tool's server."),
    error_type: sourceKeys.describe("The attribute that holds an error's code or class. Set only on failure."),
    error_message: sourceKeys.describe("The attribute that holds an error's message."),
    failed_when: conditions.describe("Attribute values that mean the call failed. Any one is enough."),
  })
  .partial()
  .refine((shape) => shape.span_name ?? shape.when, "expected span_name or when, to say which spans are tool calls")
  .refine(
    (shape) => shape.name ?? shape.span_name?.includes(NAME),
    `expected name, or ${NAME} in span_name, to say where the tool's name is`,
  );

const textAt = ({ attributes }: Span, key: string): string | undefined => asPlainText(attributes.get(key));

/** Writes the standard keys onto a span of this shape, and says whether it was one. */
export function compileToolSpan(shape: z.output<typeof toolSpanShape>): (span: Span) => boolean {
  const pattern = shape.span_name ?? "*";
  const matchesName = globMatcher(pattern.replace(NAME, "*"));
  const [before = "", after] = pattern.split(NAME);
  const [required, failures] = [testsOf(shape.when, textAt), testsOf(shape.failed_when, textAt)];
  const aliases = aliasesOf({
    "gen_ai.tool.name": shape.name,
    "gen_ai.tool.call.id": shape.call_id,
    "gen_ai.tool.call.arguments": shape.arguments,
    "gen_ai.tool.call.result": shape.result,
    "mcp.server.name": shape.server,
    "error.type": shape.error_type,
    "error.message": shape.error_message,
  });
  return (span) => {
    if (!matchesName(span.name) || !required.every((test) => test(span))) return false;
    add(span.attributes, "gen_ai.operation.name", "execute_tool");
    copy(span.attributes, aliases);
    if (after !== undefined) {
      add(span.attributes, "gen_ai.tool.name", span.name.slice(before.length, span.name.length - after.length));
    }
    if (failures.some((test) => test(span))) add(span.attributes, "error.type", "_OTHER");
    return true;
  };
}
