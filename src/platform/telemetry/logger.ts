import { printable } from "../../base/text/printable.ts";
import type { Clock, LogFields, Logger } from "../../sdk/components/context.ts";

type Level = keyof Logger;

const LEVELS: readonly Level[] = ["debug", "info", "warn", "error"];
const WINDOW_MS = 60_000;
const LINES_PER_WINDOW = 5;
const MAX_TRACKED_MESSAGES = 1000;

export interface LoggerOptions {
  readonly level: Level;
  readonly encoding: "json" | "console";
  readonly clock: Clock;
  readonly write: (line: string) => void;
}

/** Each component may repeat a message a few times a minute. The next line that is written says how many were not. */
export function createLogger({ level, encoding, clock, write }: LoggerOptions): Logger {
  const windows = new Map<string, { startedAt: number; seen: number }>();

  const at = (name: Level) => (message: string, fields?: LogFields) => {
    if (LEVELS.indexOf(name) < LEVELS.indexOf(level)) return;
    const key = `${fields?.component} ${message}`;
    let window = windows.get(key);
    let suppressed: number | undefined;
    if (!window || Math.abs(clock() - window.startedAt) >= WINDOW_MS) {
      if (window && window.seen > LINES_PER_WINDOW) suppressed = window.seen - LINES_PER_WINDOW;
      if (windows.size >= MAX_TRACKED_MESSAGES) windows.clear();
      windows.set(key, (window = { startedAt: clock(), seen: 0 }));
    }
    if (++window.seen > LINES_PER_WINDOW) return;
    const line = { level: name, time: new Date(clock()).toISOString(), ...fields, suppressed, msg: message };
    write(`${encoding === "json" ? JSON.stringify(line) : forConsole(line)}\n`);
  };
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

export function loggerFor(component: string, logger: Logger): Logger {
  const at = (name: Level) => (message: string, fields?: LogFields) => logger[name](message, { component, ...fields });
  return { debug: at("debug"), info: at("info"), warn: at("warn"), error: at("error") };
}

function forConsole({ level, time, msg, ...fields }: LogFields & Record<"level" | "time" | "msg", string>): string {
  const details = Object.entries(fields).map(([name, value]) => (value === undefined ? "" : `  ${name}=${value}`));
  return printable(`${time.slice(11, 19)} ${level.padEnd(5)} ${msg}${details.join("")}`, 2000);
}
