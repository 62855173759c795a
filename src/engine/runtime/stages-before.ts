// The config may change while spans are held, so each held record says which stages its spans have passed.
import type { Config } from "../config/config.ts";
import { settingsDigest, shortDigest } from "./privacy-policy.ts";

/** The stages before a hold. */
export class StagesBefore {
  /**
   * Identifies these stages: a digest of the scrubbing stages' settings, then a digest of each stage's id. It is stored
   * in each held record's key, so it must be short.
   */
  readonly signature: string;
  readonly #ids: readonly string[];
  readonly #scrubbing: readonly string[];

  constructor(ids: readonly string[], config: Config) {
    this.#ids = ids;
    this.#scrubbing = ids.filter((id) => config.processors.get(id)!.definition.scrubs);
    this.signature = [settingsDigest(this.#scrubbing, config), ...ids.map(shortDigest)].join(" ");
  }

  /**
   * The stages that spans held under another signature must still pass: those that are new, and those that scrub, whose
   * settings may have changed. Scrubbing twice does no harm.
   */
  stillToRun(signature: string): string[] {
    // Version 0.1.0 stored one digest of all the ids.
    const passed = (signature === shortDigest(this.#ids.join()) ? this.signature : signature).split(" ").slice(1);
    return this.#ids.filter((id) => !passed.includes(shortDigest(id)) || this.#scrubbing.includes(id));
  }
}
