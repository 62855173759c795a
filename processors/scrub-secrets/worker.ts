// The other thread of `background.ts`.
import { parentPort, workerData } from "node:worker_threads";
import { keyedHash } from "../../src/base/keys/key.ts";
import type { LogRecord } from "../../src/base/model/log.ts";
import type { Span } from "../../src/base/model/span.ts";
import { scrubbingStage } from "../../src/privacy/secrets/stage.ts";
import type { WorkerReply, WorkerSetup } from "./background.ts";
import { scrubberFor } from "./settings.ts";

const { config, hashKey } = workerData as WorkerSetup;
const rules: string[] = [];
const stage = scrubbingStage(scrubberFor(config, keyedHash(hashKey)), undefined, (rule) => rules.push(rule));

function scrub(item: Span | LogRecord): WorkerReply {
  rules.length = 0;
  try {
    void ("body" in item ? stage.log(item) : stage.span(item));
    return rules.length > 0 ? { item, rules } : { rules };
  } catch {
    return {};
  }
}

parentPort!.on("message", (item: Span | LogRecord) => parentPort!.postMessage(scrub(item)));
