import type { Signal } from "../../base/model/batch.ts";
import type { AttributeSpec } from "../../sdk/attributes/attribute-spec.ts";
import type { ConnectorDefinition } from "../../sdk/components/connector.ts";
import type { ExporterDefinition } from "../../sdk/components/exporter.ts";
import type { ExtensionDefinition } from "../../sdk/components/extension.ts";
import type { ProcessorDefinition } from "../../sdk/components/processor.ts";
import type { ReceiverDefinition } from "../../sdk/components/receiver.ts";
import type { ToolContracts } from "../../sdk/tools/contracts.ts";
import type { DeliverySettings } from "./delivery.ts";
import type { ServiceSettings } from "./service.ts";
import type { SettingsReader } from "./settings.ts";

/** The kind of definition that each section of a config holds. */
export interface DefinitionOf {
  receivers: ReceiverDefinition;
  processors: ProcessorDefinition;
  exporters: ExporterDefinition;
  connectors: ConnectorDefinition;
  extensions: ExtensionDefinition;
}

export type Section = keyof DefinitionOf;
export const SECTIONS = ["receivers", "processors", "exporters", "connectors", "extensions"] as const;

/** The components that a config may name. */
export type Registry = { readonly [S in Section]: readonly DefinitionOf[S][] } & {
  /** Our attributes that no component writes, such as hints. */
  readonly otherAttributes: readonly AttributeSpec[];
  /** The processors of the pipelines that run when the config has none. */
  readonly defaultChain: readonly ProcessorDefinition[];
  /** The collector does not use the `gate` section, but reports its problems with the rest. */
  checkGateSection(value: unknown, reader: SettingsReader, resolvePath: (path: string) => string): void;
};

export interface Component<S extends Section> {
  readonly id: string;
  readonly definition: DefinitionOf[S];
  readonly settings: unknown;
}

export type Components = { readonly [S in Section]: Map<string, Component<S>> };

export interface PipelineConfig {
  readonly id: string;
  readonly signal: Signal;
  readonly receivers: readonly string[];
  readonly processors: readonly string[];
  readonly exporters: readonly string[];
}

/** The pipelines, and the components that they name. */
export interface PipelineGraph extends Components {
  readonly pipelines: readonly PipelineConfig[];
}

/** A config that passed every check. It holds only the components that are in use. */
export interface Config extends PipelineGraph {
  readonly delivery: ReadonlyMap<string, DeliverySettings>;
  /** The exporters that `--export` added, in the order given. */
  readonly exportIds: readonly string[];
  readonly service: ServiceSettings;
  readonly tools: ToolContracts;
  readonly knownAttributes: readonly AttributeSpec[];
  /** The YAML as written, before substitution. */
  readonly text: string;
  readonly warnings: readonly string[];
  readonly resolvePath: (path: string) => string;
}

export const typeOf = (id: string): string => id.split("/", 1)[0]!;
