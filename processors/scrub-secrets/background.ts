// A scan cannot pause, so a very large span or log record is scrubbed on another thread while requests go on.
import { Worker } from "node:worker_threads";
import { sumOverValue } from "../../src/base/json/walk.ts";
import type { Value } from "../../src/base/model/common.ts";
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

const lengthOf = (value: Value): number =>
  sumOverValue(value, (one) => (typeof one === "string" || one instanceof Uint8Array ? one.length : 0));

function isLarge(item: Span | LogRecord): boolean {
  let length = lengthOf(item.attributes) + lengthOf("body" in item ? item.body : item.statusMessage);
  if ("events" in item) for (const { attributes } of item.events) length += lengthOf(attributes);
  return length > LARGE_LENGTH;
}

export function withBackground(stage: Stage, setup: WorkerSetup, onScrub: (rule: string) => void): Stage {
  /** The worker answers in order. */
  const waiting: ((reply: WorkerReply) => void)[] = [];
  let worker: Worker | undefined;

  function start(): Worker {
    const started = new Worker(packageFile("dist/processors/scrub-secrets/worker.js"), {
      workerData: setup,
      execArgv: [],
    });
    started.on("message", (reply: WorkerReply) => {
      waiting.shift()?.(reply);
      if (waiting.length === 0) started.unref();
    });
    // An error is followed by `exit`, which fails whatever was waiting.
    started.on("error", () => {});
    return started.on("exit", () => {
      worker = undefined;
      for (const resolve of waiting.splice(0)) resolve({});
    });
  }

  async function scrubLarge(item: Span | LogRecord): Promise<void> {
    worker ??= start();
    worker.postMessage(item);
    worker.ref();
    const { item: scrubbed, rules } = await new Promise<WorkerReply>((resolve) => waiting.push(resolve));
    if (!rules) throw new Error("scrubbing failed");
    for (const rule of rules) onScrub(rule);
    // These two are shared with other items, and have been scrubbed already.
    Object.assign(item, scrubbed, { resource: item.resource, scope: item.scope });
  }

  return {
    ...stage,
    span: (span) => (isLarge(span) ? scrubLarge(span) : stage.span?.(span)),
    log: (record) => (isLarge(record) ? scrubLarge(record) : stage.log?.(record)),
    async shutdown() {
      await worker?.terminate();
    },
  };
}
