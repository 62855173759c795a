import { tableLines } from "../../base/text/table.ts";
import type { Change } from "../../sdk/components/context.ts";

const TITLES = { removed: "Removed", masked: "Masked", kept: "Kept" } as const;
const MAX_ROWS = 10_000;

/** What the stages did to each key and place, over all the input. */
export class ChangeTally {
  readonly #rows = new Map<string, Omit<Change, "on"> & { count: number }>();
  #uncounted = 0;

  readonly add = ({ place, key, action, reason, allow }: Change): void => {
    // Flattened lists would give a row for every index.
    const general = key.replace(/(?<=\.)\d+(?=\.|$)/g, "N");
    const id = JSON.stringify([action, general, place, reason]);
    const row = this.#rows.get(id);
    if (row) row.count++;
    else if (this.#rows.size >= MAX_ROWS) this.#uncounted++;
    else this.#rows.set(id, { place, key: general, action, reason, allow, count: 1 });
  };

  lines(): string[] {
    if (this.#rows.size === 0) return ["Nothing was removed or masked."];
    const rows = [...this.#rows].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
    const sections = Object.entries(TITLES).flatMap(([action, title]) => {
      // Our own verdicts are shown in the trees.
      const chosen = rows.filter(
        (row) => row.action === action && !(action === "kept" && row.key.startsWith("spanward.")),
      );
      const cells = chosen.map(({ key, place, count, reason, allow }) => {
        const where = key === "" ? `(${place})` : /^(?:span )?attribute$/.test(place) ? key : `${key} (${place})`;
        return [count, where, reason, allow === undefined ? "" : `allow: [${JSON.stringify(allow)}]`];
      });
      return chosen.length === 0 ? [] : ["", title, ...tableLines(cells).map((line) => `  ${line}`)];
    });
    return this.#uncounted > 0 ? [...sections, `  and ${this.#uncounted} more, under other keys`] : sections;
  }
}
