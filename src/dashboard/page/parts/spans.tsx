import { useMemo, useState } from "preact/hooks";
import type { RunView, SpanView } from "../../views/types.ts";
import { duration } from "../lib/format.ts";

const MAX_DEPTH = 8;

export function showSpan(spanId: string): void {
  const row = document.getElementById(`span-${spanId}`) as HTMLDetailsElement;
  row.open = true;
  row.querySelector("summary")!.focus();
}

function SpanRow({ span, totalMs, number }: { span: SpanView; totalMs: number; number: number | undefined }) {
  const [wasOpened, setWasOpened] = useState(false);
  const percent = (ms: number) => `${(100 * ms) / (totalMs || 1)}%`;
  return (
    <details class={`span ${span.status}`} id={`span-${span.spanId}`} onToggle={() => setWasOpened(true)}>
      <summary>
        <span class="name" style={{ "--depth": Math.min(span.depth, MAX_DEPTH) }}>
          <span>{span.name}</span>
          {number && (
            <span class="number" title={`Call ${number}`}>
              {number}
            </span>
          )}
        </span>
        <span class="track">
          <span style={{ left: percent(span.offsetMs), width: percent(span.durationMs) }} />
        </span>
        <span class="took">{duration(span.durationMs)}</span>
        <span class="status">{span.status === "unset" ? "unset" : span.status.toUpperCase()}</span>
      </summary>
      {wasOpened && (
        <dl>
          {[["service", span.service], ["span id", span.spanId], ...span.attributes].map(([key, value]) => [
            <dt>{key}</dt>,
            <dd>{value}</dd>,
          ])}
        </dl>
      )}
    </details>
  );
}

/** Drawn again only when the run changes: there may be thousands of rows, and none shows a relative time. */
export const Spans = ({ run }: { run: RunView }) =>
  useMemo(() => {
    const numbers = new Map(run.calls.map(({ spanId, number }) => [spanId, number] as const).reverse());
    return (
      <div class="spans">
        {run.spans.map((span) => (
          <SpanRow key={span.spanId} span={span} totalMs={run.row.durationMs} number={numbers.get(span.spanId)} />
        ))}
      </div>
    );
  }, [run]);
