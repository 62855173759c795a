import { setImmediate as nextTurn } from "node:timers/promises";
import { keepOnDisk, newProfiles } from "../../processors/calibrate/profiles.ts";
import { parseJson, stringifyJson, type Json } from "../base/json/json.ts";
import type { MasterKey } from "../base/keys/key.ts";
import type { StateFolder } from "../base/keys/state-folder.ts";
import type { Attributes, Resource } from "../base/model/common.ts";
import type { Span } from "../base/model/span.ts";
import { truncateText } from "../base/text/truncate.ts";
import type { Environment } from "../base/util/environment.ts";
import { errorCode } from "../base/util/errors.ts";
import type { LearnedTools } from "../calls/profile/learned-tools.ts";
import { Scrubber } from "../privacy/secrets/scrubber.ts";
import type { Clock, Logger } from "../sdk/components/context.ts";
import type { GateConfig } from "./config.ts";
import { credentialsIn, maskCredentials } from "./credentials.ts";
import { errorOf, type Reply } from "./reply.ts";
import { GateFlows } from "./flows.ts";
import { Judge } from "./judge.ts";
import { RepeatedWrites } from "./repeats.ts";
import { RetryCaps } from "./retries.ts";
import { Reviewer } from "./reviewer.ts";
import type { Caller, GateRun } from "./runs.ts";
import { exporterFor, SpanSender } from "./span-sender.ts";
import { gateResource, parseTraceparent, startSpan } from "./spans.ts";
import type { Label, Opinion } from "./state/records.ts";
import { EVIDENCE_MS, openGateState, probeGateFiles, type GateState } from "./state/state.ts";

const SWEEP_MS = 60_000;
const CLOSING_MS = 1000;
const MAX_CONTENT_BYTES = 2 ** 20;

export interface GateOptions {
  readonly config: GateConfig;
  readonly folder: StateFolder;
  readonly env: Environment;
  readonly logger: Logger;
  /** Stands for the server, and is the same after a restart: its command or its URL. */
  readonly target: string;
  readonly clock?: Clock;
}

let clockOffsetMs = performance.timeOrigin;

/** The wall clock, fine enough to order calls that start in one millisecond. */
function preciseNow(): number {
  const elapsedMs = performance.now();
  const driftMs = Date.now() - (clockOffsetMs + elapsedMs);
  if (Math.abs(driftMs) > 5) clockOffsetMs += driftMs;
  return clockOffsetMs + elapsedMs;
}

/** What the calls through one gate have in common. A `GatedCall` takes one of them through it. */
export class Gate {
  readonly config: GateConfig;
  readonly state: GateState;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly key: MasterKey;
  readonly hash: (text: string) => string;
  readonly target: string;
  readonly retries = new RetryCaps();
  readonly repeats: RepeatedWrites;
  readonly flows: GateFlows;
  readonly judge: Judge;
  readonly reviewer: Reviewer | undefined;
  readonly #options: GateOptions;
  /** A stdio server inherits the gate's variables, and a wrapped function shares them. */
  readonly #ownCredentials: string[];
  readonly #resource: Resource;
  readonly #sweeper = setInterval(() => this.state.sweep(), SWEEP_MS).unref();
  readonly #savingOpinions = new Set<Promise<void>>();
  #sender: SpanSender | undefined;
  #scrubber: Scrubber | undefined;
  #closeProfiles: (() => Promise<void>) | undefined;

  static async open(options: GateOptions): Promise<Gate> {
    const { config, folder, logger, clock = preciseNow } = options;
    const exporter = exporterFor(options, clock);
    const profiles = config.learns ? newProfiles(folder.key) : undefined;
    const isProbed = folder.dir !== "" && (await probeGateFiles(folder, config.learns));
    const storage = { stateDir: folder.dir, keys: folder.keys, clock, logger, isProbed };
    const [state, closeProfiles] = await Promise.all([
      openGateState({ folder, clock, logger, toleratesFaults: true, isProbed }),
      profiles && folder.dir ? keepOnDisk(profiles, "gate", storage) : undefined,
      exporter?.start?.(),
    ]);
    const gate = new Gate(options, clock, state, profiles);
    gate.#sender = exporter && new SpanSender(exporter, logger);
    gate.#closeProfiles = closeProfiles;
    return gate;
  }

  private constructor(options: GateOptions, clock: Clock, state: GateState, profiles: LearnedTools | undefined) {
    const { config, folder, env } = options;
    this.config = config;
    this.state = state;
    this.clock = clock;
    this.logger = options.logger;
    this.key = folder.key;
    this.hash = folder.key.hash;
    this.target = options.target;
    this.repeats = new RepeatedWrites(this);
    this.flows = new GateFlows(this);
    this.judge = new Judge(this, profiles);
    this.reviewer = config.settings.reviewer && new Reviewer(config.settings.reviewer);
    this.#options = options;
    this.#ownCredentials = credentialsIn(Object.entries(env));
    this.#resource = gateResource(env.OTEL_SERVICE_NAME || undefined);
    state.sweep();
  }

  get exportsSpans(): boolean {
    return this.#sender !== undefined;
  }

  get scrubsResults(): boolean {
    return this.config.settings.scrub_results && !this.config.settings.shadow;
  }

  /** The command by which a person releases a run, or `--all`, in this gate's state. */
  releaseCommand(what: string): string {
    const { folder, env } = this.#options;
    const stateDir = folder.option ? ` ${folder.option}` : "";
    return `\`spanward gate release ${what}${stateDir}\`${env.SPANWARD_KEY ? ", with the gate's SPANWARD_KEY" : ""}`;
  }

  /** All content that leaves the gate, other than between client and server, passes through this. */
  scrub(text: string, credentials: readonly string[]): string {
    this.#scrubber ??= new Scrubber({ hash: this.hash });
    return this.#scrubber.text(maskCredentials(text, [...credentials, ...this.#ownCredentials]));
  }

  /** Returns the same value if it holds no secret. */
  scrubJson(value: Json, credentials: readonly string[]): Json {
    const text = stringifyJson(value);
    const scrubbed = this.scrub(text, credentials);
    return scrubbed === text ? value : (parseJson(scrubbed) ?? scrubbed);
  }

  runOf({ traceparent, connection }: Caller): GateRun {
    const traceId = parseTraceparent(traceparent)?.traceId;
    return traceId ? { traceId, flowId: traceId } : connection.run(this.clock(), this.config.settings.window);
  }

  startSpan(caller: Caller, attributes: Attributes, startMs: number): { span: Span; run: GateRun } {
    const run = this.runOf(caller);
    const parent = parseTraceparent(caller.traceparent) ?? { traceId: run.traceId, spanId: "", flags: 1 };
    return { span: startSpan(this.#resource, parent, attributes, startMs), run };
  }

  /** Exports an ended span. Its content, where that is captured, is scrubbed only after the reply has moved on. */
  export(span: Span, reply: Reply | undefined, credentials: readonly string[], sent?: Json): void {
    if (!this.#sender) return;
    const { capture_content } = this.config.settings;
    const add = (): void => {
      try {
        if (capture_content) this.#addContent(span, reply, credentials, sent);
        this.#sender?.add(span);
      } catch (error) {
        this.logger.error("a span was dropped", { code: errorCode(error) });
      }
    };
    if (capture_content) setImmediate(add);
    else add();
  }

  /** Stores the opinions on a call for the report, once all have come. No call waits for that. */
  saveOpinions({ traceId, spanId }: Span, opinions: (Opinion | Promise<Opinion>)[], outcome: Label | undefined): void {
    if (opinions.length === 0) return;
    const saving = Promise.all(opinions.map((opinion) => Promise.resolve(opinion)))
      .then((objections) =>
        this.state.opinions.put(spanId, { traceId, spanId, objections, outcome }, this.clock() + EVIDENCE_MS),
      )
      .catch((error: unknown) => this.logger.error("an opinion was not recorded", { code: errorCode(error) }))
      .finally(() => this.#savingOpinions.delete(saving));
    this.#savingOpinions.add(saving);
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    // The last spans are queued in this turn.
    await nextTurn();
    const deadline = setTimeout(() => this.reviewer?.cancelAll(), CLOSING_MS);
    await Promise.all([...this.#savingOpinions, this.#sender?.close()]);
    clearTimeout(deadline);
    await Promise.all([this.state.close(), this.#closeProfiles?.()]);
  }

  #addContent(span: Span, reply: Reply | undefined, credentials: readonly string[], sent: Json | undefined): void {
    const scrub = (text: string): string => this.scrub(text, credentials);
    const content = (text: string): string => truncateText(scrub(text), MAX_CONTENT_BYTES);
    span.statusMessage = content((reply && errorOf(reply)?.message) ?? "");
    if (sent === undefined) return;
    span.attributes.set("gen_ai.tool.call.arguments", content(stringifyJson(sent)));
    const result = reply && "result" in reply ? reply.result : undefined;
    // The result of a call that waits holds a task's id or a server's state, which work as credentials.
    if (result === undefined || span.attributes.get("spanward.gate.ending") === "waiting") return;
    const text = scrub(stringifyJson(result));
    // The collector would take a result that was cut for an unreadable one. Without it, it keeps the gate's verdict.
    if (text.length <= MAX_CONTENT_BYTES) span.attributes.set("gen_ai.tool.call.result", text);
  }
}
