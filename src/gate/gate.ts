import { setImmediate as nextTurn } from "node:timers/promises";
import { keepOnDisk, newProfiles } from "../../processors/calibrate/profiles.ts";
import { parseJson, stringifyJson, type Json } from "../base/json/json.ts";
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
import { errorOf, type Reply } from "./ending.ts";
import { Flows } from "./flows.ts";
import { Judge } from "./judge.ts";
import type { Origin } from "./proposal.ts";
import { Repeats } from "./repeats.ts";
import { RetryCaps } from "./retries.ts";
import { Reviewer } from "./reviewer.ts";
import type { Run } from "./runs.ts";
import { listChecker } from "./screening.ts";
import { exporterFor, SpanSender } from "./span-sender.ts";
import { gateResource, parseTraceparent, startSpan } from "./spans.ts";
import { openGateState, probeGateFiles, type GateState } from "./state/state.ts";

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
  /** The user chose the state folder, so a command needs `--state-dir` to find it. */
  readonly isFolderNamed?: boolean;
}

/** Quotes a path so that a shell reads it as one word, and expands nothing in it. */
function shellWord(path: string): string {
  if (/^[\w./:-]+$/.test(path)) return path;
  return process.platform === "win32" ? `"${path}"` : `'${path.replaceAll("'", "'\\''")}'`;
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
  readonly hash: (text: string) => string;
  readonly target: string;
  readonly checkLists: ReturnType<typeof listChecker>;
  readonly retries: RetryCaps;
  readonly repeats: Repeats;
  readonly flows: Flows;
  readonly judge: Judge;
  readonly reviewer: Reviewer | undefined;
  /** All content that leaves the gate, other than between client and server, passes through this. */
  readonly scrub: (text: string, credentials: readonly string[]) => string;
  /** Words the command by which a person releases a run, or `--all`, in this gate's state. */
  readonly releaseCommand: (what: string) => string;
  readonly #resource: Resource;
  readonly #sender: SpanSender | undefined;
  readonly #sweeper = setInterval(() => this.state.sweep(), SWEEP_MS).unref();
  readonly #background = new Set<Promise<void>>();
  #closeProfiles: (() => Promise<void>) | undefined;

  static async open(options: GateOptions): Promise<Gate> {
    const { config, folder, env, logger, clock = preciseNow } = options;
    const { tools, resolvePath } = config;
    const exporter = exporterFor(config.settings, env, {
      id: "gate",
      logger,
      clock,
      tools,
      resolvePath,
      key: folder.key,
      keys: folder.keys,
      stateDir: folder.dir,
      typesInUse: new Set(),
      counter: () => () => {},
      extension: () => undefined,
    });
    const profiles = config.learns ? newProfiles(folder.key) : undefined;
    const isProbed = folder.dir !== "" && (await probeGateFiles(folder));
    const storage = { stateDir: folder.dir, keys: folder.keys, clock, logger, isProbed };
    const [state, closeProfiles] = await Promise.all([
      openGateState({ folder, clock, logger, carriesOn: true, isProbed }),
      profiles && folder.dir ? keepOnDisk(profiles, "gate", storage) : undefined,
      exporter?.start?.(),
    ]);
    const gate = new Gate({ ...options, clock }, state, exporter && new SpanSender(exporter, logger), profiles);
    gate.#closeProfiles = closeProfiles;
    return gate;
  }

  private constructor(
    options: GateOptions & { clock: Clock },
    state: GateState,
    sender: SpanSender | undefined,
    profiles: LearnedTools | undefined,
  ) {
    const { config, folder, env, logger, clock, target } = options;
    const { settings, tools } = config;
    const { hash } = folder.key;
    let scrubber: Scrubber | undefined;
    this.config = config;
    this.state = state;
    this.clock = clock;
    this.logger = logger;
    this.hash = hash;
    this.target = target;
    // A stdio server inherits the gate's variables, and a wrapped function shares them.
    const inherited = credentialsIn(Object.entries(env));
    this.scrub = (text, credentials) =>
      (scrubber ??= new Scrubber({ hash })).text(maskCredentials(text, [...credentials, ...inherited]));
    const stateDir = options.isFolderNamed && folder.dir ? ` --state-dir ${shellWord(folder.dir)}` : "";
    const withKey = env.SPANWARD_KEY ? ", with the gate's SPANWARD_KEY" : "";
    const releaseCommand = (what: string): string => `\`spanward gate release ${what}${stateDir}\`${withKey}`;
    this.releaseCommand = releaseCommand;
    this.checkLists = listChecker(settings);
    this.retries = new RetryCaps(settings, clock, hash);
    this.repeats = new Repeats({ state, settings, clock, hash, target, releaseCommand });
    const scrub = this.scrubJson.bind(this);
    this.flows = new Flows({ state, clock, logger, hash, tools, scrub, releaseCommand, rememberMs: settings.remember });
    this.judge = new Judge(config, state, clock, folder.key, profiles);
    this.reviewer = settings.reviewer && new Reviewer(settings.reviewer, this.scrub, logger);
    this.#resource = gateResource(env.OTEL_SERVICE_NAME || undefined);
    this.#sender = sender;
    state.sweep();
  }

  get exportsSpans(): boolean {
    return this.#sender !== undefined;
  }

  get scrubsResults(): boolean {
    return this.config.settings.scrub_results && !this.config.settings.shadow;
  }

  /** Returns the same value if it holds no secret. */
  scrubJson(value: Json, credentials: readonly string[]): Json {
    const text = stringifyJson(value);
    const scrubbed = this.scrub(text, credentials);
    return scrubbed === text ? value : (parseJson(scrubbed) ?? scrubbed);
  }

  runOf({ traceparent, connection }: Origin): Run {
    const traceId = parseTraceparent(traceparent)?.traceId;
    return traceId ? { traceId, flowId: traceId } : connection.run(this.clock(), this.config.settings.window);
  }

  startSpan(origin: Origin, attributes: Attributes, startMs: number): { span: Span; run: Run } {
    const [parent, run] = [parseTraceparent(origin.traceparent), this.runOf(origin)];
    const span = startSpan(
      this.#resource,
      parent ?? { traceId: run.traceId, spanId: "", flags: 1 },
      attributes,
      startMs,
    );
    return { span, run };
  }

  /** Exports an ended span, once its reply has moved on. */
  export(span: Span, reply: Reply | undefined, credentials: readonly string[], sent?: Json): void {
    if (!this.#sender) return;
    if (!this.config.settings.capture_content) return this.#sender.add(span);
    setImmediate(() => {
      try {
        this.#addContent(span, reply, credentials, sent);
        this.#sender?.add(span);
      } catch (error) {
        this.logger.error("a span was dropped", { code: errorCode(error) });
      }
    });
  }

  /** Work that no call waits for. `close` gives it a moment. */
  inBackground(work: Promise<void>): void {
    const tracked = work
      .catch((error: unknown) => this.logger.error("an opinion was not recorded", { code: errorCode(error) }))
      .finally(() => this.#background.delete(tracked));
    this.#background.add(tracked);
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    // The last spans are queued in this turn.
    await nextTurn();
    const deadline = setTimeout(() => this.reviewer?.cancelAll(), CLOSING_MS);
    await Promise.all([...this.#background, this.#sender?.close()]);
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
    // A pause holds a task's id or a server's state, which work as credentials.
    if (result === undefined || span.attributes.get("spanward.gate.ending") === "waiting") return;
    const text = scrub(stringifyJson(result));
    // The collector would take a result that was cut for an unreadable one. Without it, it keeps the gate's verdict.
    if (text.length <= MAX_CONTENT_BYTES) span.attributes.set("gen_ai.tool.call.result", text);
  }
}
