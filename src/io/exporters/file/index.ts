import { z } from "zod";
import { encodeJson } from "../../../base/otlp/codec.ts";
import { errorCode, UserError } from "../../../base/util/errors.ts";
import { defineExporter, ExportError, type ExportRequest } from "../../../sdk/components/exporter.ts";
import { duration, ignored } from "../../../sdk/settings/values.ts";
import { outputFile, withLength } from "./output-file.ts";

const config = z.strictObject({
  path: z.string().min(1).describe("The file to write. A new one is readable by its owner only."),
  format: z
    .enum(["json", "proto"])
    .default("json")
    .describe("`json`: one OTLP/JSON request a line. `proto`: each request after its length, in 4 big-endian bytes."),
  append: z.boolean().default(true).describe("Keep what the file holds. `false` empties it at every start."),
  rotation: z
    .strictObject({
      max_megabytes: z.number().positive().default(100).describe("Start a new file at this size, in MiB."),
      max_backups: z.int().min(0).default(100).describe("How many old files to keep. 0 keeps all."),
      max_days: z.int().min(0).default(0).describe("Delete old files after this many days. 0 keeps all."),
      localtime: ignored(z.boolean(), "old files are named in UTC"),
    })
    .optional()
    .describe("Move a full file aside, under a name with the time in it. Off unless set."),
  create_directory: z.boolean().default(true).describe("Create the file's folder if it is missing."),
  flush_interval: ignored(z.union([duration, z.int()]), "every write is on disk before it counts as delivered"),
});
export type FileConfig = z.output<typeof config>;

export const fileExporter = defineExporter({
  type: "file",
  description: "Writes OTLP to a file, as JSON lines or protobuf.",
  local: true,
  config,
  check({ path }, view) {
    const writers = view.inUse
      .filter(({ kind, type }) => kind === "exporter" && type === "file")
      .map((other) => view.resolvePath((other.config as FileConfig).path));
    const own = view.resolvePath(path);
    if (own.startsWith("/dev/") || writers.indexOf(own) === writers.lastIndexOf(own)) return [];
    const fix = "Give each its own file, or list one exporter in several pipelines.";
    return [{ path: ["path"], problem: "another file exporter writes here too", fix }];
  },
  create(settings, context) {
    const path = context.resolvePath(settings.path);
    const file = outputFile(path, settings, context);
    const record = (request: ExportRequest) =>
      settings.format === "json" ? Buffer.from(`${encodeJson(request.batch())}\n`) : withLength(request.body);
    return {
      async start() {
        await file.prepare().catch((error) => {
          throw new UserError(`Exporter ${context.id} cannot write to ${path} (${errorCode(error)}). Check its path.`);
        });
      },
      async send(request) {
        await file.append(record(request)).catch((error) => {
          throw new ExportError("retry", `The file could not be written (${errorCode(error)}).`);
        });
      },
    };
  },
});
