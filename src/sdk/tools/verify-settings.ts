import { z } from "zod";
import { headerSettings } from "../settings/headers.ts";
import { byteSize, duration } from "../settings/values.ts";
import { expectation } from "./conditions.ts";
import { template } from "./template.ts";

const file = z
  .strictObject({
    root: z.string().min(1).describe("The folder that holds the files. Nothing outside it is read."),
    path: template.describe("The file, inside `root`."),
    sha256: template.optional().describe("The digest that the file must have, in hex or base64."),
    content: template.optional().describe("The text that the file must hold."),
    deleted: z.boolean().default(false).describe("The call removes the file, so it must be gone."),
    max_size: byteSize.prefault("64MiB").describe("The largest file to read."),
  })
  .refine(
    ({ sha256, content, deleted }) => [sha256, content, deleted].filter(Boolean).length <= 1,
    "expected at most one of sha256, content and deleted",
  );

const FIXED_ORIGIN = /^https?:\/\/[^/?#{}@\\]+(?=\/)/i;

/** The part of a lookup's URL that no value from a call can reach. */
export const originOf = (url: string): string => FIXED_ORIGIN.exec(url)?.[0] ?? "";

const http = z.strictObject({
  url: template
    .refine(
      (url) => URL.canParse(originOf(url)),
      "expected http:// or https://, a fixed host and then a path; put credentials under headers",
    )
    .refine((url) => /^[!"$-~]*$/.test(url), "expected no #; percent-encode spaces and non-ASCII text")
    .describe("What to GET. Values from the call may stand in the path and the query."),
  headers: headerSettings.describe("Headers to send, such as `authorization`."),
  expect: expectation
    .optional()
    .describe("CEL over `status`, `body`, `arguments` and `result`. By default, any 2xx answer confirms the call."),
  max_size: byteSize.prefault("1MiB").describe("The largest body to read."),
});

const fieldValues = z.record(
  z.string().min(1),
  z.union([template, z.number().transform(String), z.literal([true, false, null]).transform(String)]),
);

const readBack = z.strictObject({
  tool: z.string().min(1).describe("The tool that reads the record."),
  key: fieldValues
    .refine((fields) => Object.keys(fields).length > 0, "expected at least one field")
    .describe("The fields that name the record, in that tool's arguments or result, with their values."),
  expect: fieldValues.default({}).describe("The fields that the record must show, with their values."),
  deleted: z.boolean().default(false).describe("The call removes the record, so it must be gone."),
});

const labels = z.array(z.coerce.string().toLowerCase());

const evaluation = z.strictObject({
  name: z.string().min(1).describe("The `gen_ai.evaluation.name` that judges this tool's outcome."),
  by: z.enum(["rubric", "person"]).default("rubric").describe("Who judged. A rubric's verdict has low confidence."),
  pass: labels
    .default(["pass", "passed", "correct", "success", "true", "yes"])
    .describe("Labels that confirm the call."),
  fail: labels.default(["fail", "failed", "incorrect", "failure", "false", "no"]).describe("Labels that refute it."),
  min_score: z.number().optional().describe("The lowest score that confirms the call, where no label decides."),
});

export const verifySettings = z
  .strictObject({
    file: file.optional().describe("Look at a file."),
    http: http.optional().describe("Ask an HTTP endpoint."),
    read_back: readBack.optional().describe("Use a later call in the same trace."),
    evaluation: evaluation.optional().describe("Use a `gen_ai.evaluation.result` event."),
    lag: duration.prefault("0s").describe("How long a write may take to show. Until then, a miss is `uncertain`."),
    max_age: duration.prefault("1h").describe("How long after the call a look still says something about it."),
  })
  .refine(
    (verify) => [verify.file, verify.http, verify.read_back, verify.evaluation].filter(Boolean).length === 1,
    "expected exactly one of file, http, read_back and evaluation",
  );

export type VerifySettings = z.output<typeof verifySettings>;
export type FileSettings = z.output<typeof file>;
export type HttpSettings = z.output<typeof http>;
export type ReadBackSettings = z.output<typeof readBack>;
export type EvaluationSettings = z.output<typeof evaluation>;
