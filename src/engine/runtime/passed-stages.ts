// Held spans outlive the config that they arrived under, so each held record says which stages it has passed.
import { createHash } from "node:crypto";
import type { Config } from "../config/config.ts";
import { settingsDigest } from "./privacy-policy.ts";

/** The stages before a hold. */
export class StagesBefore {
  /** Stored with held spans: a digest of the scrubbing stages' settings, and then every stage's id. */
  readonly mark: string;
  readonly #ids: readonly string[];
  readonly #scrubbing: readonly string[];

  constructor(ids: readonly string[], config: Config) {
    this.#ids = ids;
    this.#scrubbing = ids.filter((id) => config.processors.get(id)!.definition.scrubs);
    this.mark = [settingsDigest(this.#scrubbing, config), ...ids].join(" ");
  }

  /** What spans with another mark must still pass. Scrubbing twice is harmless, but hashing twice, for one, is not. */
  owedBy(mark: string): string[] {
    // Version 0.1.0 stored only a digest of the ids.
    const isSameChain = mark === createHash("sha256").update(this.#ids.join()).digest("hex").slice(0, 8);
    const passed = isSameChain ? this.#ids : mark.split(" ").slice(1);
    return this.#ids.filter((id) => !passed.includes(id) || this.#scrubbing.includes(id));
  }
}
