// The data flow as a sequence diagram: a column for each call, and an arrow for each value that was passed on.
import type { CallView, FlowView, RunView } from "../../views/types.ts";
import { toneOfCall } from "./call.tsx";
import { Note } from "./layout.tsx";

const MAX_FLOWS = 60;
const COLUMN = 220;
const BOX = { width: 196, height: 48 };
const ROW = 38;

const cut = (text: string, length: number): string => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

const Column = ({ call, x, height }: { call: CallView; x: number; height: number }) => (
  <g class={`node ${toneOfCall(call)}`}>
    <title>{call.tool}</title>
    <line x1={x} x2={x} y1={BOX.height} y2={height} />
    <rect x={x - BOX.width / 2} y={1} rx={8} {...BOX} />
    <text x={x} y={22} class="name">
      {cut(`${call.number} · ${call.tool}`, 24)}
    </text>
    <text x={x} y={38}>
      {cut(call.server ?? "", 28)}
    </text>
  </g>
);

interface ArrowProps {
  flow: FlowView;
  start: number;
  end: number;
  y: number;
  isOnChain: boolean;
}

function Arrow({ flow: { field, argument, transformation }, start, end, y, isOnChain }: ArrowProps) {
  const back = end > start ? -8 : 8;
  const names = field === argument ? field : `${field} → ${argument}`;
  const text = transformation === "verbatim" ? names : `${names} (${transformation})`;
  return (
    <g class={`edge ${isOnChain ? "bad" : "plain"}`}>
      <title>{text}</title>
      <circle cx={start} cy={y} r={3} />
      <path d={`M${start} ${y}H${end + back}m0 -4L${end} ${y}l${back} 4z`} />
      <text x={Math.min(start, end) + 10} y={y - 8}>
        {cut(text, 42)}
      </text>
    </g>
  );
}

export function FlowPicture({ run: { calls, flows, firstCause } }: { run: RunView }) {
  if (flows.length === 0) return <Note>No value from one call's result was seen in another call's arguments.</Note>;
  const shown = flows.slice(0, MAX_FLOWS);
  const numbers = [...new Set(shown.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  const xOf = (number: number) => numbers.indexOf(number) * COLUMN + BOX.width / 2 + 1;
  const width = numbers.length * COLUMN;
  const height = BOX.height + ROW * shown.length + 20;
  const chain = firstCause?.chain ?? [];
  const description = shown
    .map(({ from, to, field, argument }) => `${field} of call ${from} went into ${argument} of call ${to}`)
    .join(". ");
  return (
    <>
      <div class="flow" tabIndex={0}>
        <div style={{ "--width": `${width}px` }}>
          <svg viewBox={`0 0 ${width} ${height}`} role="img" aria-label={description}>
            {numbers.map((number) => (
              <Column call={calls[number - 1]!} x={xOf(number)} height={height} />
            ))}
            {shown.map((flow, index) => (
              <Arrow
                flow={flow}
                start={xOf(flow.from)}
                end={xOf(flow.to)}
                y={BOX.height + ROW * (index + 1)}
                isOnChain={chain.includes(flow.from) && chain[chain.indexOf(flow.from) + 1] === flow.to}
              />
            ))}
          </svg>
        </div>
      </div>
      {flows.length > shown.length && <Note>{`The first ${shown.length} of ${flows.length} flows are drawn.`}</Note>}
    </>
  );
}
