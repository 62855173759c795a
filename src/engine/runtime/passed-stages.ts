// Held spans outlive the config that they arrived under, so each held record says which stages it has passed.
import { createHash } from "node:crypto";
import type { Config } from "../config/config.ts";
import { settingsDigest } from "./privacy-policy.ts";

const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex").slice(0, 8);

/** The stages before a hold. */
export class StagesBefore {
  /** Part of each held record's key, which must be short: digests of the scrubbing stages' settings, and of each id. */
  readonly mark: string;
  readonly #ids: readonly string[];
  readonly #scrubbing: readonly string[];

  constructor(ids: readonly string[], config: Config) {
    this.#ids = ids;
    this.#scrubbing = ids.filter((id) => config.processors.get(id)!.definition.scrubs);
    this.mark = [settingsDigest(this.#scrubbing, config), ...ids.map(digestOf)].join(" ");
  }

  /** What spans with another mark must still pass. Scrubbing twice is harmless, but hashing twice, for one, is not. */
  owedBy(mark: string): string[] {
    // Version 0.1.0 stored one digest of all the ids.
    const passed = (mark === digestOf(this.#ids.join()) ? this.mark : mark).split(" ").slice(1);
    return this.#ids.filter((id) => !passed.includes(digestOf(id)) || this.#scrubbing.includes(id));
  }
}
