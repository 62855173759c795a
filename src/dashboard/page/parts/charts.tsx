import type { Overview } from "../../views/types.ts";
import { count, dateAndTime, sum, words } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { linkTo } from "../lib/router.ts";
import { Badge, Note, toneOf } from "./layout.tsx";

const HOUR_MS = 3_600_000;

/** A column for each step of time, which links to its runs. */
export function VerdictChart({ overview: { series, stepMs, verdicts } }: { overview: Overview }) {
  const order = useLive().status.vocabulary.verdicts;
  const byGravity = ([a]: [string, number], [b]: [string, number]) => order.indexOf(b) - order.indexOf(a);
  const most = Math.max(1, ...series.map((step) => sum(step.verdicts)));
  // A day is named by its middle, which stays on its date when the clocks change.
  const tick = (atMs: number): string =>
    stepMs > HOUR_MS
      ? new Date(atMs + stepMs / 2).toLocaleDateString(undefined, { month: "short", day: "numeric" })
      : new Date(atMs).toLocaleTimeString(undefined, { timeStyle: "short" });
  const columns = series.map(({ atMs, verdicts: counts }) => {
    if (counts.length === 0) return <div />;
    const text = `${dateAndTime(atMs)}: ${counts.map(([verdict, runs]) => `${count(runs)} ${verdict}`).join(", ")}`;
    return (
      <a href={linkTo("runs", { from: atMs, to: atMs + stepMs })} aria-label={text} title={text}>
        {counts.toSorted(byGravity).map(([verdict, runs]) => (
          <span class={toneOf(verdict)} style={{ height: `${(100 * runs) / most}%` }} />
        ))}
      </a>
    );
  });
  return (
    <div class="chart">
      <div class="scale">
        <span>{count(most)}</span>
        <span>0</span>
      </div>
      <div class="plot">{columns}</div>
      <div class="ticks">
        {[0, series.length >> 1, series.length - 1].map((index) => (
          <span>{tick(series[index]!.atMs)}</span>
        ))}
      </div>
      <div class="badges">
        {verdicts.toSorted(byGravity).map(([verdict]) => (
          <Badge of={verdict} />
        ))}
      </div>
    </div>
  );
}

interface BarsProps {
  rows: readonly [name: string, value: number][];
  /** By default, each name's own. */
  tone?: string;
  link: (name: string) => string;
  empty: string;
}

export function Bars({ rows, tone, link, empty }: BarsProps) {
  if (rows.length === 0) return <Note>{empty}</Note>;
  const most = Math.max(...rows.map(([, value]) => value));
  return (
    <ul class="bars">
      {rows.map(([name, value]) => (
        <li key={name} class={tone ?? toneOf(name)}>
          <a href={link(name)}>
            <span>{words(name)}</span>
            <span class="track">
              <span style={{ width: `${(100 * value) / most}%` }} />
            </span>
            <b>{count(value)}</b>
          </a>
        </li>
      ))}
    </ul>
  );
}
