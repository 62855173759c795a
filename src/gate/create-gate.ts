import { trace } from "@opentelemetry/api";
import { jsonToValue, parseJson, type Json } from "../base/json/json.ts";
import type { Attributes } from "../base/model/common.ts";
import { errorCode } from "../base/util/errors.ts";
import type { Reason } from "../sdk/attributes/gate.ts";
import type { Reply } from "./reply.ts";
import type { Denial } from "./objection.ts";

export interface ToolGateOptions {
  /** The collector's config file, or one with only `tools` and `gate`. */
  readonly config?: string;
  readonly stateDir?: string;
  readonly shadow?: boolean;
  /** Asks a person whether a call may run. `concern` says why it is asked. Without it, such calls are refused. */
  readonly confirm?: (call: { tool: string; arguments: unknown; concern: string }) => boolean | Promise<boolean>;
  /** Told of a result that passes with tier `review` or `block`. */
  readonly onFlag?: (flag: { tool: string; tier: string; rule?: string }) => void;
}

export interface WrapOptions<Parameters extends unknown[]> {
  /** Names the call's run. By default that is the trace of OpenTelemetry's active span. */
  readonly traceparent?: (...parameters: Parameters) => string | undefined;
  /** Hints by their short names, such as `data_age_seconds`. */
  readonly hints?: (...parameters: Parameters) => Record<string, string | number | string[]>;
}

export interface ToolGate {
  /** The tool's first parameter is what the rules see as `arguments`. Any others are handed on as they are. */
  wrap<Parameters extends unknown[], Result>(
    name: string,
    tool: (...parameters: Parameters) => Result,
    options?: WrapOptions<Parameters>,
  ): (...parameters: Parameters) => Promise<Awaited<Result>>;
  /** Tells the gate what the user said, so that a target which they gave is no finding. The run is found as for a call. */
  addUserMessage(text: string, options?: { readonly traceparent?: string }): void;
  /** Sends the last spans. */
  close(): Promise<void>;
}

/** Thrown in place of a result. Its message is written for the model. */
export class GateRefusal extends Error {
  override readonly name = "GateRefusal";
  /** After `refuse` the tool has not run. After `withhold` it has, and the run is halted. */
  readonly action: "refuse" | "withhold";
  readonly reason: Reason;
  readonly rule: string | undefined;
  readonly runId: string;

  constructor({ text, action, reason, rule, runId }: Denial) {
    super(text);
    this.action = action;
    this.reason = reason;
    this.rule = rule;
    this.runId = runId;
  }
}

/** Undefined for a value that JSON cannot hold. */
function toJson(value: unknown): Json | undefined {
  try {
    return parseJson(JSON.stringify(value, (_key, item: unknown) => (typeof item === "bigint" ? String(item) : item)));
  } catch {
    return undefined;
  }
}

function failureOf(error: unknown): Reply {
  const { cause, status, statusCode = status, message } = (error ?? {}) as Record<string, unknown>;
  const type = typeof statusCode === "number" && statusCode >= 400 ? String(statusCode) : errorCode(cause ?? error);
  return { type, message: typeof message === "string" ? message : undefined };
}

function activeTraceparent(): string | undefined {
  const active = trace.getActiveSpan()?.spanContext();
  return active && `00-${active.traceId}-${active.spanId}-0${active.traceFlags & 1}`;
}

/** The gate for tools that are plain functions: the same rules, state and spans as `spanward gate`. */
export async function createGate(options: ToolGateOptions = {}): Promise<ToolGate> {
  // Loaded here, so that a stage which imports the package does not pay for the gate.
  const [{ openGate }, { GatedCall }, { Connection }] = await Promise.all([
    import("./open.ts"),
    import("./gated-call.ts"),
    import("./runs.ts"),
  ]);
  const gate = await openGate(options, "functions")();
  const connection = new Connection();
  return {
    close: () => gate.close(),
    addUserMessage(text, { traceparent = activeTraceparent() } = {}) {
      gate.flows.addUserMessage(gate.runOf({ connection, traceparent }), text);
    },
    wrap<Parameters extends unknown[], Result>(
      name: string,
      tool: (...parameters: Parameters) => Result,
      { traceparent = activeTraceparent, hints }: WrapOptions<Parameters> = {},
    ) {
      return async (...parameters: Parameters): Promise<Awaited<Result>> => {
        const sent = toJson(parameters[0] ?? {});
        if (sent === undefined) throw new TypeError(`the arguments of ${name} cannot be written as JSON`);
        const attributes: Attributes = new Map();
        for (const [key, value] of Object.entries(hints?.(...parameters) ?? {})) {
          attributes.set(`spanward.hint.${key}`, jsonToValue(value));
        }
        const caller = { connection, traceparent: traceparent(...parameters) };
        const call = new GatedCall(gate, { tool: name, arguments: sent, attributes }, caller);
        const { confirm } = options;
        const ask = async (concern: string): Promise<boolean> =>
          (await confirm?.({ tool: name, arguments: parameters[0], concern })) === true;
        const decision = await call.admit((concern) => (confirm ? ask(concern) : "cannot_ask"));
        if (typeof decision === "object") throw new GateRefusal(decision);
        let result: Awaited<Result>;
        try {
          result = await tool(...parameters);
        } catch (error) {
          call.finish(failureOf(error));
          if (gate.scrubsResults && error instanceof Error)
            Reflect.set(error, "message", gate.scrub(error.message, []));
          throw error;
        }
        const json = toJson(result);
        const { withheld, flag } = call.finish({ result: json });
        if (withheld) throw new GateRefusal(withheld);
        if (flag) options.onFlag?.({ tool: name, ...flag });
        if (!gate.scrubsResults || json === undefined) return result;
        const scrubbed = gate.scrubJson(json, []);
        return scrubbed === json ? result : (scrubbed as Awaited<Result>);
      };
    },
  };
}
