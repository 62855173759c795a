// What the commands write to the terminal. Names in it come from senders, so control characters are escaped.
import { printable } from "../../base/text/printable.ts";
import { createLogger } from "../../platform/telemetry/logger.ts";
import type { Logger } from "../../sdk/components/context.ts";

const MAX_LINE_LENGTH = 2000;

export function print(lines: readonly string[], maxLength = MAX_LINE_LENGTH): void {
  process.stdout.write(lines.map((line) => `${printable(line, maxLength)}\n`).join(""));
}

export function warn(message: string): void {
  process.stderr.write(`warning: ${printable(message, MAX_LINE_LENGTH)}\n`);
}

/** For a command that has no config to say how it logs. */
export const warningLogger = (): Logger =>
  createLogger({ level: "warn", encoding: "console", clock: Date.now, write: (line) => process.stderr.write(line) });
