import { statSync } from "node:fs";

const QUIET_MS = 1000;
const REDRAW_MS = 200;

/** One line on standard error, drawn only at a terminal and only once reading has taken a while. */
export class Progress {
  readonly #totalBytes: number;
  #readBytes = 0;
  #nextDrawAt = performance.now() + QUIET_MS;
  #drawn = false;

  constructor(files: readonly string[]) {
    this.#totalBytes = files.reduce((total, file) => total + (statSync(file, { throwIfNoEntry: false })?.size ?? 0), 0);
  }

  add(bytes: number): void {
    this.#readBytes += bytes;
    if (!process.stderr.isTTY || performance.now() < this.#nextDrawAt) return;
    this.#nextDrawAt = performance.now() + REDRAW_MS;
    this.#drawn = true;
    const share =
      this.#readBytes <= this.#totalBytes ? ` (${Math.floor((100 * this.#readBytes) / this.#totalBytes)}%)` : "";
    process.stderr.write(`\r\x1b[Kread ${(this.#readBytes / 1e6).toFixed(1)} MB${share}\r`);
  }

  clear(): void {
    if (this.#drawn) process.stderr.write("\r\x1b[K");
  }
}
