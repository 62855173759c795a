import { once } from "node:events";
import type { Readable, Writable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import spawn from "cross-spawn";
import { errorCode, UserError } from "../../base/util/errors.ts";
import { lineSplitter } from "./bounded-buffer.ts";
import type { Gate } from "../gate.ts";
import { STDIO_FLOW_ID } from "../runs.ts";
import { readClientMessage } from "./client-message.ts";
import { Client, Server } from "./peers.ts";
import { Relay, type ClientChannel } from "./relay.ts";

/** Between closing the server's input and SIGTERM. */
const GRACE_MS = 2000;
/** Between that and SIGKILL. Clients kill the gate two seconds after their own SIGTERM, and it must be first. */
const KILL_MS = 1000;
/** A process that the server started may keep its output open after it has gone. */
const LAST_OUTPUT_MS = 200;

const after = (ms: number): Promise<void> => sleep(ms, undefined, { ref: false });

/**
 * A reader that falls behind holds back the writer, so that nothing piles up in the gate. A carriage return is a space
 * to JSON, but ends a line for the readers of Node, Python and Java, which would find a second message inside this one.
 */
function writeLine(text: string, to: Writable, from: Readable): void {
  if (!to.writable || to.write(`${text}\n`.replaceAll("\r", " ")) || from.isPaused()) return;
  from.pause();
  to.once("drain", () => from.resume());
}

/** Runs the server as a child, and relays between it and this process's standard streams. Returns the exit code. */
export async function serveStdio(
  command: string[],
  open: () => Promise<Gate>,
  stopped: Promise<void>,
): Promise<number> {
  const { stdin, stdout } = process;
  // The key opens everything in the state folder, and the server has no need of it.
  const { SPANWARD_KEY: _key, ...env } = process.env;
  // On Windows, `npx` and its like are batch files, which Node's own `spawn` does not start.
  const child = spawn(command[0]!, command.slice(1), { stdio: ["pipe", "pipe", "inherit"], env });
  const exited = new Promise<void>((resolve) => child.once("exit", () => resolve()));
  child.stdin.on("error", () => {});
  process.once("exit", () => child.kill("SIGKILL"));
  await once(child, "spawn").catch((error: unknown) => {
    throw new UserError(`cannot start ${command[0]} (${errorCode(error)}). Check the command after --.`);
  });
  child.stdout.pause();
  const outputEnded = new Promise<void>((resolve) => child.stdout.once("close", resolve));
  const gate = await open().catch((error: unknown) => {
    child.kill();
    throw error;
  });

  const server = new Server(gate);
  const relay = new Relay(server, new Client(STDIO_FLOW_ID));
  const channel: ClientChannel = {
    attributes: new Map([["network.transport", "pipe"]]),
    toServer: (text) => writeLine(text, child.stdin, stdin),
    toClient: (text) => writeLine(text, stdout, stdin),
    drop() {},
  };
  const maxBytes = gate.config.settings.max_message_size;
  const clientLines = lineSplitter(maxBytes, (line) => {
    if (Buffer.isBuffer(line) && line.length < 64 && line.toString().trim() === "") return;
    const read = readClientMessage(line, (id) => relay.isOpen(id));
    if ("rejection" in read) channel.toClient(read.rejection, "rejection");
    else relay.fromClient(read.text, read.message, channel);
  });
  const serverLines = lineSplitter(maxBytes, (line) => {
    const text = Buffer.isBuffer(line) ? line.toString().trim() : line;
    const passed = text === "" ? undefined : relay.fromServer(text);
    if (passed !== undefined) writeLine(passed, stdout, child.stdout);
  });
  child.stdout.on("data", serverLines.push).once("end", serverLines.end).resume();
  stdin.on("data", clientLines.push);

  const clientLeft = new Promise<void>((resolve) => {
    stdin.once("end", () => (clientLines.end(), resolve())).once("error", () => resolve());
    stdout.once("error", () => (child.stdout.resume(), resolve()));
  });
  const serverLeft = Promise.race([outputEnded, exited.then(() => after(LAST_OUTPUT_MS))]);
  let wasAskedToStop = false;
  await Promise.race([serverLeft, Promise.race([clientLeft, stopped]).then(() => (wasAskedToStop = true))]);

  child.stdin.end();
  // A server that still has answers to give is left to it, as it would be without the gate.
  const idle = async (): Promise<void> => {
    do await after(GRACE_MS);
    while (relay.isBusy && stdout.writable);
  };
  await Promise.race([serverLeft, stopped, idle()]);
  stdin.destroy();
  const errors = relay.failAll("connection_closed", "the server's connection closed before it answered");
  for (const error of errors) stdout.write(`${error}\n`);
  child.stdout.destroy();
  await Promise.race([exited, after(LAST_OUTPUT_MS)]);
  child.kill("SIGTERM");
  void after(KILL_MS).then(() => child.kill("SIGKILL"));
  server.tasks.close();
  await Promise.all([exited, gate.close()]);
  return child.exitCode ?? Number(!wasAskedToStop);
}
