import type { z } from "zod";
import type { Signal } from "../../base/model/batch.ts";
import type { ToolContracts } from "../tools/contracts.ts";

export type ComponentKind = "receiver" | "processor" | "exporter" | "connector" | "extension";

export interface Problem {
  /** Inside the component's own settings. */
  readonly path: readonly (string | number)[];
  /** Names the rule that was broken, never the value: it may be a credential. */
  readonly problem: string;
  readonly fix: string;
}

/** Moves the problems of a nested block to where that block sits. */
export const under = (path: Problem["path"], problems: readonly Problem[]): Problem[] =>
  problems.map((problem) => ({ ...problem, path: [...path, ...problem.path] }));

/** The rest of the config, for checks that look beyond one component. */
export interface ConfigView {
  readonly inUse: readonly { kind: ComponentKind; id: string; type: string; config: unknown }[];
  readonly tools: ToolContracts;
  resolvePath(path: string): string;
}

export interface Definition<Config> {
  readonly type: string;
  /** Other spellings of the type that the Collector accepts. */
  readonly aliases?: readonly string[];
  readonly description: string;
  /** A strict schema with a description on every key. It must accept `{}` unless a key is required. */
  readonly config: z.ZodType<Config>;
  /** All three by default. */
  readonly signals?: readonly Signal[];
  /** The fix, where these settings leave it unable to handle one of its signals. */
  missingFor?(signal: Signal, config: Config): string | undefined;
  /** Finds what a schema cannot, such as a rule file that does not compile. `spanward validate` runs it too. */
  check?(config: Config, view: ConfigView): readonly Problem[];
}

export interface Lifecycle {
  start?(): Promise<void> | void;
  /** Must be safe before `start` and when called twice. */
  shutdown?(): Promise<void> | void;
}

export interface Listening {
  /** Once started: `host:port` by transport, with the real port where the config asked for port 0. */
  addresses?(): Record<string, string>;
}
