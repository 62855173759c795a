import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../base/text/read-text.ts";

const MIN_LENGTH = 16;

/** The token for changes and reveals where the config has none. Only the state folder's owner can read it. */
export function ownToken(stateDir: string): string {
  const path = join(stateDir, "dashboard-token");
  const stored = existsSync(path) ? readText(path).trim() : "";
  if (stored.length >= MIN_LENGTH) return stored;
  const token = randomBytes(24).toString("hex");
  writeFileSync(path, `${token}\n`, { mode: 0o600 });
  return token;
}
