import { createHash } from "node:crypto";
import { constants, type Stats } from "node:fs";
import { lstat, open, realpath } from "node:fs/promises";
import { isAbsolute, join, relative, resolve, sep } from "node:path";
import { errorCode } from "../../src/base/util/errors.ts";
import type { Call } from "../../src/calls/model/call.ts";
import { fill } from "../../src/sdk/tools/template.ts";
import type { FileSettings } from "../../src/sdk/tools/verify-settings.ts";
import { FILES, REFUSED, type Lookup, type Observation } from "./verification.ts";

const MAX_PATH_LENGTH = 4096;
/** File times are coarse, and come from another clock than the span's. */
const CLOCK_SLACK_MS = 2000;

function isInside(root: string, path: string): boolean {
  const inner = relative(root, path);
  return !isAbsolute(inner) && inner.split(sep)[0] !== "..";
}

/** Takes one step at a time, so that a link out of the root gets the same answer whether its target exists or not. */
async function locate(root: string, path: string): Promise<{ path: string; stats: Stats } | "missing" | "outside"> {
  const realRoot = await realpath(root);
  const base = [root, realRoot].find((folder) => isInside(folder, resolve(folder, path)));
  if (base === undefined) return "outside";
  let current = realRoot;
  for (const segment of relative(base, resolve(base, path)).split(sep)) {
    current = join(current, segment);
    try {
      if (!(await lstat(current)).isSymbolicLink()) continue;
    } catch (error) {
      if (["ENOENT", "ENOTDIR"].includes(errorCode(error))) return "missing";
      throw error;
    }
    const target = await realpath(current).catch(() => undefined);
    if (target === undefined || !isInside(realRoot, target)) return "outside";
    current = target;
  }
  return { path: current, stats: await lstat(current) };
}

/** Undefined when the file was swapped after it was located. It reads no more than the size that it had then. */
async function digestOf(path: string, stats: Stats, abort: AbortSignal): Promise<Buffer | undefined> {
  const file = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const opened = await file.stat();
    if (opened.ino !== stats.ino || opened.dev !== stats.dev || opened.size !== stats.size) return undefined;
    const hash = createHash("sha256");
    if (stats.size === 0) return hash.digest();
    for await (const chunk of file.createReadStream({ end: stats.size - 1, autoClose: false })) {
      abort.throwIfAborted();
      hash.update(chunk as Buffer);
    }
    return hash.digest();
  } finally {
    await file.close();
  }
}

function expectedDigest({ sha256, content }: FileSettings, call: Call): Buffer | undefined {
  const text = fill(sha256 ?? content ?? "", call)?.text;
  if (text === undefined) return undefined;
  if (content !== undefined) return createHash("sha256").update(text).digest();
  const digest = text.trim().replace(/^sha-?256[:=-]/i, "");
  if (/^[\da-f]{64}$/i.test(digest)) return Buffer.from(digest, "hex");
  return /^[\w+/-]{43}=?$/.test(digest) ? Buffer.from(digest, "base64") : undefined;
}

async function look(
  settings: FileSettings,
  root: string,
  path: string,
  call: Call,
  abort: AbortSignal,
): Promise<Observation> {
  const found = await locate(root, path);
  if (found === "outside") return { reason: "refused" };
  if (found === "missing") return { reason: settings.deleted ? "confirmed" : "not_found" };
  const { stats } = found;
  // A rename keeps a file's mtime, and a copy may too, but neither keeps its ctime.
  const changedSince = stats.ctimeMs > call.endMs + CLOCK_SLACK_MS;
  if (settings.deleted) return { reason: changedSince ? "overtaken" : "mismatch" };
  if (!stats.isFile()) return { reason: "refused" };
  const expected = expectedDigest(settings, call);
  if (!expected) {
    if (stats.ctimeMs < call.startMs - CLOCK_SLACK_MS) return { reason: "stale" };
    return { reason: settings.sha256 || settings.content ? "inconclusive" : "confirmed", confidence: "low" };
  }
  if (stats.size > settings.max_size) return { reason: "too_large" };
  const digest = await digestOf(found.path, stats, abort);
  if (digest?.equals(expected)) return { reason: "confirmed" };
  return { reason: changedSince || !digest ? "overtaken" : "mismatch" };
}

/** `root` is absolute. Undefined when the call does not name the file. */
export function fileLookup(settings: FileSettings, root: string, call: Call): Lookup | undefined {
  const path = fill(settings.path, call);
  if (!path || path.values.includes("")) return undefined;
  const { text } = path;
  const isUnsafe = text.length > MAX_PATH_LENGTH || text.includes("\0") || text.split(/[/\\]/).includes("..");
  if (isUnsafe) return { destination: FILES, ...REFUSED };
  return { destination: FILES, subject: path.values.at(-1), run: (abort) => look(settings, root, text, call, abort) };
}
