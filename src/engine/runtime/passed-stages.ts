// Held spans outlive the config that they arrived under, so each held record says which stages it has passed.
import type { Config } from "../config/config.ts";
import { settingsDigest, shortDigest } from "./privacy-policy.ts";

/** The stages before a hold. */
export class StagesBefore {
  /** Part of each held record's key, which must be short: digests of the scrubbing stages' settings, and of each id. */
  readonly mark: string;
  readonly #ids: readonly string[];
  readonly #scrubbing: readonly string[];

  constructor(ids: readonly string[], config: Config) {
    this.#ids = ids;
    this.#scrubbing = ids.filter((id) => config.processors.get(id)!.definition.scrubs);
    this.mark = [settingsDigest(this.#scrubbing, config), ...ids.map(shortDigest)].join(" ");
  }

  /** The stages that spans with another mark must still pass. Only scrubbing is repeated, since that does no harm. */
  owedBy(mark: string): string[] {
    // Version 0.1.0 stored one digest of all the ids.
    const passed = (mark === shortDigest(this.#ids.join()) ? this.mark : mark).split(" ").slice(1);
    return this.#ids.filter((id) => !passed.includes(shortDigest(id)) || this.#scrubbing.includes(id));
  }
}
