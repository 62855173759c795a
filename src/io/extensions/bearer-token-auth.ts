import { createHash, timingSafeEqual } from "node:crypto";
import { readFileSync } from "node:fs";
import { z } from "zod";
import { errorCode } from "../../base/util/errors.ts";
import type { Context } from "../../sdk/components/context.ts";
import { ExportError } from "../../sdk/components/exporter.ts";
import { defineExtension } from "../../sdk/components/extension.ts";
import { headerValue } from "../../sdk/settings/headers.ts";

const REREAD_MS = 1000;

// An unset variable with an empty default must not let every sender in.
const token = headerValue.refine((value) => value.reveal() !== "", "expected a token, not empty text");

const config = z
  .strictObject({
    token: token.optional().describe("The token."),
    tokens: z
      .array(token)
      .min(1)
      .optional()
      .describe("Several tokens. A receiver takes any, an exporter sends the first."),
    filename: z
      .string()
      .optional()
      .describe("A file with one token a line, used in place of the above. Edits take effect."),
    scheme: z
      .string()
      .regex(/^[\w-]*$/, "expected one word, or empty text")
      .default("Bearer")
      .describe("The word before the token in the header. It may be empty."),
    header: z
      .string()
      .regex(/^authorization$/i, "only the Authorization header is supported")
      .optional()
      .describe("Only `Authorization` is supported."),
  })
  .refine((keys) => keys.token ?? keys.tokens ?? keys.filename, "expected token, tokens or filename")
  .refine((keys) => !(keys.token && keys.tokens), "expected token or tokens, not both");

function readTokens(filename: string, paths: Pick<Context, "resolvePath">): string[] {
  const lines = readFileSync(paths.resolvePath(filename), "utf8").split("\n");
  return lines.map((line) => line.trim()).filter((line) => /^(?!#)[\x20-\x7e]+$/.test(line));
}

// Equal lengths for timingSafeEqual, so that not even a token's length shows in the timing.
const digest = (text: string): Buffer => createHash("sha256").update(text).digest();

export const bearerTokenAuth = defineExtension({
  type: "bearertokenauth",
  description: "A static token that receivers require and exporters send.",
  config,
  check({ filename }, view) {
    const fix = "Name a file with one token a line. The path is relative to the config file.";
    try {
      if (!filename || readTokens(filename, view).length > 0) return [];
      return [{ path: ["filename"], problem: "the file holds no token", fix }];
    } catch (error) {
      return [{ path: ["filename"], problem: `the file cannot be read (${errorCode(error)})`, fix }];
    }
  },
  create({ token, tokens, filename, scheme }, context) {
    const prefix = scheme && `${scheme} `;
    let known = filename ? [] : (tokens ?? [token!]).map((secret) => secret.reveal());
    let readAt = -Infinity;

    function current(): string[] {
      if (!filename || Math.abs(context.clock() - readAt) < REREAD_MS) return known;
      readAt = context.clock();
      try {
        known = readTokens(filename, context);
      } catch (error) {
        context.logger.warn("cannot read the token file; its last tokens stay in use", { code: errorCode(error) });
      }
      return known;
    }

    return {
      start: () => void current(),
      authenticate(authorization = "") {
        if (authorization.slice(0, prefix.length).toLowerCase() !== prefix.toLowerCase()) return false;
        const offered = digest(authorization.slice(prefix.length).trim());
        return current().filter((candidate) => timingSafeEqual(digest(candidate), offered)).length > 0;
      },
      authorization() {
        const [first] = current();
        if (first === undefined) throw new ExportError("retry", "The token file holds no token.");
        return prefix + first;
      },
    };
  },
});
