import type { Batch, Signal } from "../../base/model/batch.ts";
import type { AttributeSpec } from "../attributes/attribute-spec.ts";
import type { Context } from "./context.ts";
import type { Definition, Lifecycle } from "./definition.ts";

export interface Connector extends Lifecycle {
  /**
   * Makes the input of the receiving pipelines, once for each signal that they want. It must leave `batch` as it is,
   * and the result must share nothing with it. A connector without this hook passes data on unchanged.
   */
  convert?(batch: Batch, to: Signal): Batch | undefined;
}

/** `signals` are those that it takes in. */
export interface ConnectorDefinition<Config = unknown> extends Definition<Config> {
  /** The signals that it makes. Left out, it gives the signal that it was given. */
  readonly produces?: readonly Signal[];
  /** Processor types that must come earlier, each with the reason. */
  readonly needs?: Readonly<Record<string, string>>;
  /** It passes on only attributes of ours, so the stages before it set no order on those after it. */
  readonly carriesNoContent?: true;
  readonly writes?: readonly AttributeSpec[];
  create(config: Config, context: Context): Connector;
}

export const defineConnector = <Config>(definition: ConnectorDefinition<Config>): ConnectorDefinition<Config> =>
  definition;
