// A scan cannot pause, so a very large span or log record is scrubbed on another thread while requests go on.
import { Worker } from "node:worker_threads";
import type { Attributes, Value } from "../../src/base/model/common.ts";
import type { LogRecord } from "../../src/base/model/log.ts";
import type { Span } from "../../src/base/model/span.ts";
import { packageFile } from "../../src/base/util/package.ts";
import type { Stage } from "../../src/sdk/components/processor.ts";
import type { Settings } from "./settings.ts";

/** About 20 ms of ordinary text, and a second of the worst. */
const LARGE_LENGTH = 2 ** 20;

export interface WorkerSetup {
  readonly config: Settings;
  readonly hashKey: Uint8Array;
}

export interface WorkerReply {
  /** The rule of each secret that was replaced. Absent where scrubbing threw. */
  readonly rules?: string[];
  /** Absent where nothing was replaced, which spares the main thread a second copy. */
  readonly item?: Span | LogRecord;
}

function lengthOf(value: Value): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return 0;
  if (value instanceof Map) return lengthOfMap(value);
  return Array.isArray(value) ? value.reduce((total: number, item) => total + lengthOf(item), 0) : value.length;
}

function lengthOfMap(map: Attributes): number {
  let length = 0;
  for (const value of map.values()) length += lengthOf(value);
  return length;
}

function isLarge(item: Span | LogRecord): boolean {
  let length = lengthOfMap(item.attributes) + lengthOf("body" in item ? item.body : item.statusMessage);
  if ("events" in item) for (const { attributes } of item.events) length += lengthOfMap(attributes);
  return length > LARGE_LENGTH;
}

class Background {
  readonly #setup: WorkerSetup;
  /** The worker answers in order. */
  readonly #waiting: ((reply: WorkerReply) => void)[] = [];
  #worker: Worker | undefined;

  constructor(setup: WorkerSetup) {
    this.#setup = setup;
  }

  scrub(item: Span | LogRecord): Promise<WorkerReply> {
    const worker = (this.#worker ??= this.#start());
    worker.postMessage(item);
    worker.ref();
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  async stop(): Promise<void> {
    await this.#worker?.terminate();
  }

  #start(): Worker {
    const worker = new Worker(packageFile("dist/processors/scrub-secrets/worker.js"), {
      workerData: this.#setup,
      execArgv: [],
    });
    worker.on("message", (reply: WorkerReply) => {
      this.#waiting.shift()?.(reply);
      if (this.#waiting.length === 0) worker.unref();
    });
    // An error is followed by `exit`, which fails whatever was waiting.
    worker.on("error", () => {});
    return worker.on("exit", () => {
      this.#worker = undefined;
      for (const resolve of this.#waiting.splice(0)) resolve({});
    });
  }
}

export function withBackground(stage: Stage, setup: WorkerSetup, onScrub: (rule: string) => void): Stage {
  const background = new Background(setup);
  async function scrubLarge(item: Span | LogRecord): Promise<void> {
    const { item: scrubbed, rules } = await background.scrub(item);
    if (!rules) throw new Error("scrubbing failed");
    for (const rule of rules) onScrub(rule);
    // These two are shared with other items, and have been scrubbed already.
    Object.assign(item, scrubbed, { resource: item.resource, scope: item.scope });
  }
  return {
    ...stage,
    span: (span) => (isLarge(span) ? scrubLarge(span) : stage.span?.(span)),
    log: (record) => (isLarge(record) ? scrubLarge(record) : stage.log?.(record)),
    shutdown: () => background.stop(),
  };
}
