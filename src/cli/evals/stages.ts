import { typeOf, type Config, type PipelineConfig } from "../../engine/config/config.ts";

/** The same config with these types of stage taken out of every pipeline. */
export const withoutStages = (config: Config, types: readonly string[]): Config => ({
  ...config,
  pipelines: config.pipelines.map((pipeline) => ({
    ...pipeline,
    processors: pipeline.processors.filter((id) => !types.includes(typeOf(id))),
  })),
});

/** For each way by which spans reach an exporter or connector, the ids of the stages on it, in order. */
export function pathsTo(id: string, pipelines: readonly PipelineConfig[]): string[][] {
  const feeding = pipelines.filter(({ signal, exporters }) => signal === "traces" && exporters.includes(id));
  return feeding.flatMap(({ receivers, processors }) =>
    receivers.flatMap((receiver) => {
      const upstream = pathsTo(
        receiver,
        pipelines.filter((pipeline) => !feeding.includes(pipeline)),
      );
      return (upstream.length > 0 ? upstream : [[]]).map((path) => [...path, ...processors]);
    }),
  );
}
