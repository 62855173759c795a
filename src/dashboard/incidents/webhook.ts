import { request, type Dispatcher } from "undici";
import { errorCode } from "../../base/util/errors.ts";
import { plural } from "../../judge/verdicts/run-line.ts";
import { dispatcherFor } from "../../platform/net/dispatcher.ts";
import { retryAfterMs, RetryingSender, type Try } from "../../platform/net/retrying-sender.ts";
import { ordinal, type SealedDatabase } from "../../platform/store/sealed-database.ts";
import type { Context } from "../../sdk/components/context.ts";
import { revealHeaders } from "../../sdk/settings/headers.ts";
import type { Incident, Notice } from "./incident.ts";
import { CHANGE, describeRun, FINDING, RUN, WAITING } from "./rules.ts";
import type { WebhookSettings } from "./settings.ts";

const OUTBOX = "outbox/";
const MAX_WAITING = 10_000;
const MAX_INTERVAL_MS = 300_000;
/** These refuse the notice itself. Any other answer may change, as when a key is renewed. */
const FINAL_STATUSES = [400, 413, 422];

interface Payload extends Notice {
  /** The same on every attempt. */
  readonly id: string;
  readonly atMs: number;
  readonly text: string;
}

function whatHappened(incident: Incident): string {
  const { agent, server, layer, code, calls, runs, evidence, firstSeenMs } = incident;
  if (layer === CHANGE) {
    const details = [code, ...(evidence.fields ?? [])].join(", ");
    return `${evidence.tool} has changed (${details}) since ${new Date(firstSeenMs).toISOString()}`;
  }
  if (layer === RUN) return `${plural(Math.max(runs, 1), "run")} of ${agent} ${describeRun(incident)}`;
  const subject = `${plural(calls, "call")} from ${agent} to ${server ?? evidence.tool}`;
  if (layer === WAITING) return `${subject} waited too long`;
  return `${subject} ${layer === FINDING ? `had the finding ${code}` : `failed at ${layer}${code ? ` (${code})` : ""}`}`;
}

/** One line for a chat channel. Names come from senders, so they lose what a chat would read as a link or a mention. */
function textOf({ event, incident }: Notice): string {
  const { nextAction } = incident.evidence;
  const next = event === "opened" && nextAction ? ` Next: ${nextAction}.` : "";
  return `Incident ${event}: ${whatHappened(incident)}.${next}`.replace(/[^\p{L}\p{N} _.,:/()-]/gu, "?");
}

/** Sends notices in order, at least once, from a queue on disk. */
export class Webhook {
  readonly #database: SealedDatabase;
  readonly #settings: WebhookSettings;
  readonly #context: Pick<Context, "clock" | "logger">;
  readonly #dispatcher: Dispatcher;
  readonly #sender: RetryingSender<string>;
  #next: number;

  constructor(database: SealedDatabase, settings: WebhookSettings, context: Pick<Context, "clock" | "logger">) {
    this.#database = database;
    this.#settings = settings;
    this.#context = context;
    const last = [...database.keys(OUTBOX)].at(-1)?.slice(OUTBOX.length) ?? "0";
    this.#next = Number.parseInt(last, 16) + 1;
    this.#dispatcher = dispatcherFor(new URL(settings.url.reveal()));
    const initialMs = settings.retry_interval;
    this.#sender = new RetryingSender({
      next() {
        const [oldest] = database.keys(OUTBOX);
        return oldest;
      },
      send: (key, attempt) => this.#send(key, attempt),
      backoff: { initialMs, multiplier: 2, maxMs: Math.max(initialMs, MAX_INTERVAL_MS), jitter: 0 },
      logger: context.logger,
    });
  }

  /** Call it inside the transaction that stores the change, and `wake` after it. */
  enqueue(notices: readonly Notice[]): void {
    for (const notice of notices) {
      const id = [notice.incident.id, notice.event, notice.incident.reopened].filter(Boolean).join("-");
      const payload: Payload = { id, atMs: this.#context.clock(), text: textOf(notice), ...notice };
      const pushedOut = OUTBOX + ordinal(this.#next - MAX_WAITING);
      if (this.#database.has(pushedOut)) this.#drop(pushedOut, "too many notices wait");
      this.#database.putJson(OUTBOX + ordinal(this.#next++), payload);
    }
  }

  wake(): void {
    this.#sender.wake();
  }

  /** What is unsent stays on disk, so nothing is waited for. */
  async close(): Promise<void> {
    await this.#sender.close(AbortSignal.abort());
    await this.#dispatcher.destroy();
  }

  async #send(key: string, { abort }: Try): Promise<boolean> {
    // A newer notice may have pushed it out during the wait.
    if (!this.#database.has(key)) return true;
    const payload = this.#database.getJson<Payload>(key);
    const failure = payload ? await this.#post(payload, abort) : "damaged";
    if (failure === undefined) {
      this.#database.remove(key);
      return true;
    }
    if (abort.aborted) return false;
    const ageMs = this.#context.clock() - (payload?.atMs ?? 0);
    const isFinal = FINAL_STATUSES.includes(Number(failure)) || ageMs > this.#settings.give_up_after;
    if (isFinal) this.#drop(key, failure);
    else this.#context.logger.warn("the webhook failed, and will be tried again", { failure });
    return isFinal;
  }

  /** Returns the status or the error code of a failure. */
  async #post(payload: Payload, abort: AbortSignal): Promise<string | undefined> {
    const { url, headers, timeout } = this.#settings;
    try {
      const reply = await request(url.reveal(), {
        method: "POST",
        headers: { ...revealHeaders(headers), "content-type": "application/json", "idempotency-key": payload.id },
        body: JSON.stringify(payload),
        dispatcher: this.#dispatcher,
        signal: AbortSignal.any([abort, AbortSignal.timeout(timeout)]),
        headersTimeout: timeout,
      });
      reply.body.on("error", () => {}).destroy();
      if (reply.statusCode < 300) return undefined;
      this.#sender.pause(retryAfterMs(reply.headers["retry-after"], this.#context.clock()));
      return String(reply.statusCode);
    } catch (error) {
      return errorCode(error);
    }
  }

  #drop(key: string, failure: string): void {
    this.#database.remove(key);
    this.#context.logger.error("an incident notice was dropped", { failure });
  }
}
