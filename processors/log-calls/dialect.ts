// How one kind of log record is read. Users write the same rows in YAML.
import { z } from "zod";
import { conditions, sourceKeys, type Conditions } from "../../src/calls/dialects/conditions.ts";

export const logDialect = z
  .strictObject({
    event: z.string().min(1).describe("The record's event name, `event.name` or body. `*` stands for any text."),
    when: conditions.describe("Attributes that the record must have. A list gives alternatives, and `*` is any text."),
    kind: z
      .enum(["call", "decision", "model", "prompt"])
      .describe(
        "A tool call that ended (the default), a decision on its permission, a model call, or a user's prompt.",
      ),
    run_id: sourceKeys.describe("The attribute that is the same on all records of one prompt."),
    session_id: sourceKeys.describe(
      "The attribute that names the session. With no `run_id`, each prompt starts a run.",
    ),
    duration_ms: sourceKeys.describe("The attribute that says how long before the record the call began."),
    name: sourceKeys.describe("The attribute that holds the name of the tool, or of the model."),
    call_id: sourceKeys.describe("The attribute that holds the model's id for the call."),
    arguments: sourceKeys.describe("The attribute that holds the arguments."),
    result: sourceKeys.describe("The attribute that holds the result."),
    exit_code: sourceKeys.describe("The attribute that holds a command's exit code."),
    server: sourceKeys.describe("The attribute that names the tool's server."),
    error_type: sourceKeys.describe("The attribute that holds an error's code or class. Set only on failure."),
    error_message: sourceKeys.describe("The attribute that holds an error's message."),
    prompt: sourceKeys.describe("The attribute that holds what the user typed."),
    input_tokens: sourceKeys.describe("The attribute that holds a model call's input tokens."),
    output_tokens: sourceKeys.describe("The attribute that holds a model call's output tokens."),
    failed_when: conditions.describe("Attribute values that mean the call failed. Here and below, any one is enough."),
    refused_when: conditions.describe("Values that mean a person or a policy refused the call."),
    waiting_when: conditions.describe("Values that mean the call waits for permission."),
    unknown_tool_when: conditions.describe("Values that mean there is no such tool."),
    continues_when: conditions.describe("Values that mean a model call is not the run's last."),
  })
  .partial()
  .refine((row) => row.event ?? row.when, "expected event or when, to say which records are meant")
  .refine(
    (row) => row.name ?? (row.kind === "prompt" || row.kind === "model"),
    "expected name, to say where the tool's name is",
  );

type Written = z.output<typeof logDialect>;
type ConditionKey = "when" | Extract<keyof Written, `${string}_when`>;

export type SourceKey = Exclude<keyof Written, ConditionKey | "event" | "kind">;

/** A built-in row may also use regular expressions, and code. */
export type LogDialect = Omit<Written, ConditionKey> & {
  readonly [Key in ConditionKey]?: Conditions | undefined;
} & {
  /** The trace that a record names, if it names one, is not the whole of its run. */
  readonly ignoresTrace?: true;
  readonly unwrapResult?: (text: string) => string;
};
