import { z } from "zod";
import type { ConfigView, Problem } from "../../sdk/components/definition.ts";
import { ignored } from "../../sdk/settings/values.ts";

export const bufferSizes = {
  read_buffer_size: ignored(z.int(), "Node sizes its own buffers"),
  write_buffer_size: ignored(z.int(), "Node sizes its own buffers"),
};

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
