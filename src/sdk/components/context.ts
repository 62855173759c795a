import type { MasterKey } from "../../base/keys/key.ts";
import type { Item } from "../../base/model/batch.ts";
import type { Resource, Scope } from "../../base/model/common.ts";
import type { AttributeSpec } from "../attributes/attribute-spec.ts";
import type { ToolContracts } from "../tools/contracts.ts";

export type LogFields = Record<string, string | number | boolean | undefined>;

/** Messages are constant sentences, and repeats of one are held back. Neither they nor the fields may hold a payload. */
export type Logger = Record<"debug" | "info" | "warn" | "error", (message: string, fields?: LogFields) => void>;

/** Milliseconds since the epoch. */
export type Clock = () => number;

/** Adds to a self-metric. Label values must come from a small, fixed set. */
export type Counter<Label extends string> = (labels: Record<Label, string>, amount?: number) => void;

/** What a stage did to one piece of text, for `spanward explain`. */
export interface Change {
  readonly on: Item | Resource | Scope;
  /** Where in it, such as `attribute`, `event attribute`, `span name` or `status message`. */
  readonly place: string;
  /** The attribute key, already safe to print. Empty for a place that has none. */
  readonly key: string;
  readonly action: "kept" | "masked" | "removed";
  readonly reason: string;
  /** The `allow` entry that would keep it. */
  readonly allow?: string;
}

/** All that a component may use from outside itself. */
export interface Context {
  /** As written in the config, such as `redact/jaeger`. */
  readonly id: string;
  readonly logger: Logger;
  readonly clock: Clock;
  readonly key: MasterKey;
  /** For opening stored data: `key`, then any that it has replaced. */
  readonly keys: readonly MasterKey[];
  readonly tools: ToolContracts;
  /** The private state folder. A component that stores data takes a folder of its own inside it. */
  readonly stateDir: string;
  /** Resolves a path written in the config against the config file's folder. */
  readonly resolvePath: (path: string) => string;
  /** Creates a counter, or returns the one that has this name. */
  readonly counter: <Label extends string>(name: string, help: string, labels: readonly Label[]) => Counter<Label>;
  /** The types of all components that the config uses. */
  readonly typesInUse: ReadonlySet<string>;
}

export interface StageContext extends Context {
  /** The processor types that all data has passed before it gets here, across connectors too. */
  readonly upstream: ReadonlySet<string>;
  /** The attributes that components in use write. Where a sender supplied one of shape `name`, it was removed. */
  readonly writtenAttributes: readonly AttributeSpec[];
  /** Every attribute that spanward defines, whether its writer is in use or not. */
  readonly knownAttributes: readonly AttributeSpec[];
  /** It runs on captures, so it must neither read nor change what the state folder has learned. */
  readonly isOffline: boolean;
  /** Set only under `spanward explain`. */
  readonly observe: ((change: Change) => void) | undefined;
}
