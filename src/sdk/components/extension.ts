import type { Span } from "../../base/model/span.ts";
import type { Context } from "./context.ts";
import type { Definition, Lifecycle, Listening } from "./definition.ts";

/** The full spans of a trace, read for the sake of one of them. The read is audited. */
export type ContentReader = (traceId: string, spanId: string) => Span[];

export interface Extension extends Lifecycle, Listening {
  /** For an extension that a receiver names under `auth`: whether this `Authorization` header lets the sender in. */
  authenticate?(authorization: string | undefined): boolean;
  /** For an extension that an exporter names under `auth`: the `Authorization` header to send. */
  authorization?(): string;
  /** For the extension that a vault lets show its content. */
  showContentFrom?(read: ContentReader): void;
}

interface DestinationStatus {
  readonly id: string;
  readonly delivered: number;
  readonly waiting: number;
  readonly waitingBytes: number;
  readonly parked: number;
  readonly dropped: number;
  /** Why the last attempt failed, while the destination is failing. */
  readonly failure: string | undefined;
}

export interface ServiceStatus {
  /** Pipelines are up and not shutting down. */
  readonly running: boolean;
  /** Why data is not being taken, if it is not. */
  readonly refusing: string | undefined;
  /** Where senders reach us: `host:port` by `<receiver>.<transport>`. */
  readonly receivers: Record<string, string>;
  readonly destinations: readonly DestinationStatus[];
}

export interface ExtensionContext extends Context {
  status(): ServiceStatus;
  /** What a command needs to find `stateDir`, unless that is the default one. */
  readonly stateDirOption?: string | undefined;
}

/** Extensions start first and stop last. */
export interface ExtensionDefinition<Config = unknown> extends Definition<Config> {
  create(config: Config, context: ExtensionContext): Extension;
}

export const defineExtension = <Config>(definition: ExtensionDefinition<Config>): ExtensionDefinition<Config> =>
  definition;
