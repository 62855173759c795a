import { ordinal, type SealedDatabase } from "../../platform/store/sealed-database.ts";

/** A line of text for each run, many to a record, since sealing or opening a record costs more than its bytes. */
export class LineBlocks {
  readonly #database: SealedDatabase;
  readonly #prefix: string;
  readonly #perBlock: number;
  readonly #blocks = new Map<number, string[]>();
  readonly #changed = new Set<number>();

  /** It keeps what it reads, so make one for each transaction or search. */
  constructor(database: SealedDatabase, prefix: string, perBlock: number) {
    this.#database = database;
    this.#prefix = prefix;
    this.#perBlock = perBlock;
  }

  blockOf(number: number): number {
    return Math.floor(number / this.#perBlock);
  }

  /** As it is stored. */
  textOf(block: number): string {
    return this.#database.get(this.#prefix + ordinal(block))?.toString() ?? "";
  }

  /** Empty for a run that is gone. */
  get(number: number): string {
    return this.#linesOf(this.blockOf(number))[number % this.#perBlock] ?? "";
  }

  set(number: number, line: string): void {
    this.#linesOf(this.blockOf(number))[number % this.#perBlock] = line;
    this.#changed.add(this.blockOf(number));
  }

  write(): void {
    for (const block of this.#changed) {
      const text = this.#linesOf(block).join("\n").trimEnd();
      if (text === "") this.#database.remove(this.#prefix + ordinal(block));
      else this.#database.put(this.#prefix + ordinal(block), Buffer.from(text));
    }
  }

  #linesOf(block: number): string[] {
    let lines = this.#blocks.get(block);
    if (!lines) this.#blocks.set(block, (lines = this.textOf(block).split("\n")));
    return lines;
  }
}
