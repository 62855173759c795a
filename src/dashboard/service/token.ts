import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readText } from "../../base/text/read-text.ts";
import { errorCode } from "../../base/util/errors.ts";
import type { Logger } from "../../sdk/components/context.ts";

const MIN_LENGTH = 16;

/** The token for changes and reveals where the config has none. Only the state folder's owner can read it. */
export function ownToken(stateDir: string, logger: Logger): string {
  const path = join(stateDir, "dashboard-token");
  const token = randomBytes(24).toString("hex");
  try {
    const stored = existsSync(path) ? readText(path).trim() : "";
    if (stored.length >= MIN_LENGTH) return stored;
    writeFileSync(path, `${token}\n`, { mode: 0o600 });
  } catch (error) {
    // The dashboard never stops the collector, not even on a full disk.
    logger.warn("the dashboard's token cannot be kept, so it lasts until the next start", { error: errorCode(error) });
  }
  return token;
}
