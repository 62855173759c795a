import { type FileHandle, mkdir, open, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { errorCode } from "../../../base/util/errors.ts";
import type { Context } from "../../../sdk/components/context.ts";
import { deleteOldBackups, moveAside } from "./backups.ts";
import type { FileConfig } from "./index.ts";

const LENGTH_BYTES = 4;
const NEWLINE = 0x0a;

export function withLength(message: Uint8Array): Buffer {
  const length = Buffer.alloc(LENGTH_BYTES);
  length.writeUInt32BE(message.length);
  return Buffer.concat([length, message]);
}

/** Whether the file ends where a record does. After a crash in the middle of a write, it does not. */
async function endsCleanly(file: FileHandle, size: number, format: FileConfig["format"]): Promise<boolean> {
  const read = async (position: number) => (await file.read(Buffer.alloc(LENGTH_BYTES), { position })).buffer;
  if (format === "json") return (await read(size - 1))[0] === NEWLINE;
  let position = 0;
  while (position < size) position += LENGTH_BYTES + (await read(position)).readUInt32BE();
  return position === size;
}

/** A file that grows by whole records. It is opened for each write, so it may be moved or deleted at any time. */
export function outputFile(path: string, settings: FileConfig, { clock, logger }: Context) {
  const { format, rotation } = settings;

  async function withFile<Result>(flags: string, work: (file: FileHandle) => Promise<Result>): Promise<Result> {
    if (settings.create_directory) await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    const file = await open(path, flags, 0o600);
    return work(file).finally(() => file.close());
  }

  /** Sets an unfinished record apart. It is not deleted, as the file may be someone else's, and is still in the queue. */
  async function closeOffTail(): Promise<void> {
    if (format === "json") return withFile("a", (file) => file.appendFile("\n"));
    const movedTo = await moveAside(path, clock());
    logger.warn("the output file ended in the middle of a record and was moved aside", { movedTo });
  }

  async function rotateBefore(addedBytes: number): Promise<void> {
    const current = rotation && (await stat(path).catch(() => undefined));
    if (!rotation || !current?.size || current.size + addedBytes <= rotation.max_megabytes * 2 ** 20) return;
    await moveAside(path, clock());
    await deleteOldBackups(path, rotation, clock()).catch((error) => {
      logger.warn("cannot delete old output files", { code: errorCode(error) });
    });
  }

  return {
    async prepare(): Promise<void> {
      const existing = await stat(path).catch(() => undefined);
      if (settings.append && existing?.isFile() && existing.size > 0) {
        if (!(await withFile("r", (file) => endsCleanly(file, existing.size, format)))) await closeOffTail();
      }
      await withFile(settings.append ? "a" : "w", () => Promise.resolve());
    },

    /** Resolves once the record is on disk. If it fails, no part of the record stays. */
    async append(record: Buffer): Promise<void> {
      await rotateBefore(record.length);
      await withFile("a", async (file) => {
        const before = await file.stat();
        // A pipe or a terminal can be neither synced nor cut back.
        if (!before.isFile()) return file.appendFile(record);
        try {
          await file.appendFile(record);
          await file.datasync();
        } catch (error) {
          await file.truncate(before.size);
          throw error;
        }
      });
    },
  };
}
