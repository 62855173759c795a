// The state folder's lock is a local socket. The system closes it when its process ends, even by a crash, and other
// commands can send requests through it to the process that holds the lock.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { openSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs";
import { connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { errorCode, UserError } from "../../base/util/errors.ts";

/** The longest socket path that every Unix takes. */
const MAX_SOCKET_PATH_BYTES = 103;
const ABANDONED_TURN_MS = 5000;
const TURN_POLL_MS = 20;
/** How long to wait for a holder that neither answers nor releases the lock. */
const MAX_WAIT_MS = 30_000;

/** Every process must reach the same socket, so the path depends on nothing in the environment, such as TMPDIR. */
function socketPath(dir: string): string {
  const inside = join(realpathSync(dir), "run.sock");
  const name = `spanward-${createHash("sha256").update(inside).digest("hex").slice(0, 24)}`;
  if (process.platform === "win32") return `\\\\.\\pipe\\${name}`;
  if (Buffer.byteLength(inside) <= MAX_SOCKET_PATH_BYTES) return inside;
  // On Linux, /proc gives an open folder a short path. Unlike a path in /tmp, it works for a service whose /tmp is
  // private.
  return process.platform === "linux" ? `/proc/self/fd/${openSync(dir, "r")}/run.sock` : join("/tmp", name);
}

async function dial(path: string): Promise<Socket | undefined> {
  const socket = connect(path);
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    if (["ENOENT", "ECONNREFUSED"].includes(errorCode(error))) return undefined;
    throw new UserError(`cannot reach the state folder's lock at ${path} (${errorCode(error)})`);
  }
}

/**
 * Sends a request to the holder. The reply is null if the holder failed or took too long, and undefined if there is no
 * holder or it closed the connection without a reply.
 */
async function ask(path: string, request: object | null, timeoutMs = 0): Promise<unknown> {
  const socket = await dial(path);
  if (!socket) return undefined;
  socket.write(JSON.stringify(request));
  let replyIfCutOff = "";
  socket.setTimeout(timeoutMs, () => {
    replyIfCutOff = "null";
    socket.destroy();
  });
  const reply = await text(socket).catch(() => replyIfCutOff);
  return reply === "" ? undefined : JSON.parse(reply);
}

/** Runs `work` in one process at a time. Replacing a dead holder's socket takes two steps, which must not interleave. */
async function exclusively<Result>(dir: string, work: () => Promise<Result>): Promise<Result> {
  const marker = join(dir, "run.turn");
  for (;;) {
    try {
      writeFileSync(marker, "", { flag: "wx", mode: 0o600 });
      return await work().finally(() => rmSync(marker, { force: true }));
    } catch (error) {
      if (errorCode(error) !== "EEXIST") throw error;
    }
    const madeAtMs = statSync(marker, { throwIfNoEntry: false })?.mtimeMs ?? Date.now();
    if (Math.abs(Date.now() - madeAtMs) > ABANDONED_TURN_MS) rmSync(marker, { force: true });
    await sleep(TURN_POLL_MS);
  }
}

async function listenIfFree(server: Server, path: string): Promise<boolean> {
  const holder = await dial(path);
  holder?.destroy();
  if (holder) return false;
  if (process.platform !== "win32") rmSync(path, { force: true });
  await once(server.listen(path), "listening");
  return true;
}

export interface FolderLock {
  /** Answers other processes' requests. One that comes earlier waits for it. */
  serve(handler: (request: unknown) => Promise<unknown>): void;
  release(): void;
}

/**
 * Takes the lock. If a short command holds it, this waits. If a running collector holds it, which shows by its
 * answering, this throws.
 */
export async function lockFolder(dir: string): Promise<FolderLock> {
  const path = socketPath(dir);
  let serve!: FolderLock["serve"];
  const handler = new Promise<Parameters<FolderLock["serve"]>[0]>((resolve) => (serve = resolve));
  const waiting = new Set<Socket>();
  const answer = async (socket: Socket): Promise<void> => {
    const [written] = (await once(socket, "data")) as [Buffer];
    const request: unknown = JSON.parse(written.toString());
    const handle = await handler;
    socket.end(JSON.stringify(request === null ? null : await handle(request)));
  };
  const server = createServer((socket) => {
    waiting.add(socket);
    socket.on("error", () => {}).on("close", () => waiting.delete(socket));
    answer(socket).catch(() => socket.end("null"));
  });
  const release = (): void => {
    server.close();
    for (const socket of waiting) socket.destroy();
  };
  try {
    while (!(await exclusively(dir, () => listenIfFree(server, path)))) {
      if ((await ask(path, null, MAX_WAIT_MS)) === undefined) continue;
      throw new UserError(`another spanward is running on the state folder ${dir}. Stop it, or use --state-dir.`);
    }
  } catch (error) {
    throw error instanceof UserError ? error : new UserError(`cannot lock ${dir} (${errorCode(error)})`);
  }
  return { serve, release };
}

/** Sends a small request to the collector that holds the lock. Undefined when none does. */
export async function askLockHolder(dir: string, request: object): Promise<unknown> {
  const reply = await ask(socketPath(dir), request);
  if (reply === null) throw new UserError("the running spanward could not do that. Check the state folder's disk.");
  return reply;
}
