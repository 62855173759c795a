import { z } from "zod";
import type { ConfigView, Problem } from "../../sdk/components/definition.ts";
import { duration } from "../../sdk/settings/values.ts";

/** A key of the Collector's that changes nothing here, so that its configs run unchanged. */
export const ignored = <Schema extends z.ZodType>(schema: Schema, why: string) =>
  schema.optional().describe(`Accepted and ignored: ${why}.`);

// Node fires a longer timer at once.
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** A duration that is fit for a timer: whole milliseconds, where 0 means never. */
export const timerDuration = duration
  .transform((ms) => Math.min(Math.ceil(ms), LONGEST_TIMER_MS))
  .meta({ title: "duration" });

export const bufferSizes = {
  read_buffer_size: ignored(z.int(), "Node sizes its own buffers"),
  write_buffer_size: ignored(z.int(), "Node sizes its own buffers"),
};

/** Moves the problems of a nested block to where that block sits. */
export const under = (path: Problem["path"], problems: readonly Problem[]): Problem[] =>
  problems.map((problem) => ({ ...problem, path: [...path, ...problem.path] }));

export const authSettings = z.strictObject({
  authenticator: z.string().describe("The id of a `bearertokenauth` extension."),
});
export type AuthSettings = z.output<typeof authSettings>;

export function checkAuth(auth: AuthSettings | undefined, view: ConfigView): Problem[] {
  const authenticators = view.inUse.filter(({ kind, type }) => kind === "extension" && type === "bearertokenauth");
  if (!auth || authenticators.some(({ id }) => id === auth.authenticator)) return [];
  return [
    {
      path: ["auth", "authenticator"],
      problem: "this is not a bearertokenauth extension in use",
      fix: "Define one under extensions, and list it under service.extensions.",
    },
  ];
}
