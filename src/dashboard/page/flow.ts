// The data flow as a sequence diagram: a column for each call, and an arrow for each value that was passed on.
import type { RunView } from "../views/views.ts";
import { h, styled, svg, type Child } from "./dom.ts";
import { note, toneOf } from "./parts.ts";

const MAX_FLOWS = 60;
const COLUMN = 220;
const BOX = { width: 196, height: 48 };
const ROW = 38;

const cut = (text: string, length: number): string => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

export function flowPicture({ calls, flows, firstCause }: RunView): Child {
  if (flows.length === 0) return note("No value from one call's result was seen in another call's arguments.");
  const shown = flows.slice(0, MAX_FLOWS);
  const numbers = [...new Set(shown.flatMap(({ from, to }) => [from, to]))].sort((a, b) => a - b);
  const xOf = (number: number) => numbers.indexOf(number) * COLUMN + BOX.width / 2 + 1;
  const width = numbers.length * COLUMN;
  const height = BOX.height + ROW * shown.length + 20;
  const chain = firstCause?.chain ?? [];

  const columns = numbers.map((number) => {
    const { tool, server, state, tier } = calls[number - 1]!;
    const x = xOf(number);
    return svg(
      "g",
      { class: `node ${toneOf(tier === "block" || tier === "review" ? tier : state)}` },
      svg("title", {}, tool),
      svg("line", { x1: x, x2: x, y1: BOX.height, y2: height }),
      svg("rect", { x: x - BOX.width / 2, y: 1, ...BOX, rx: 8 }),
      svg("text", { x, y: 22, class: "name" }, cut(`${number} · ${tool}`, 24)),
      svg("text", { x, y: 38 }, cut(server ?? "", 28)),
    );
  });
  const arrows = shown.map(({ from, to, field, argument, transformation }, index) => {
    const [start, end, y] = [xOf(from), xOf(to), BOX.height + ROW * (index + 1)];
    const back = end > start ? -8 : 8;
    const text = `${field === argument ? field : `${field} → ${argument}`}${transformation === "verbatim" ? "" : ` (${transformation})`}`;
    const isOnChain = chain.includes(from) && chain[chain.indexOf(from) + 1] === to;
    return svg(
      "g",
      { class: `edge ${isOnChain ? "bad" : "plain"}` },
      svg("title", {}, text),
      svg("circle", { cx: start, cy: y, r: 3 }),
      svg("path", { d: `M${start} ${y}H${end + back}m0 -4L${end} ${y}l${back} 4z` }),
      svg("text", { x: Math.min(start, end) + 10, y: y - 8 }, cut(text, 42)),
    );
  });
  const description = shown
    .map(({ from, to, field, argument }) => `${field} of call ${from} went into ${argument} of call ${to}`)
    .join(". ");
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description },
    columns,
    arrows,
  );
  return [
    h("div", { class: "flow", tabindex: 0 }, styled(h("div", {}, picture), { "--width": `${width}px` })),
    flows.length > shown.length && note(`The first ${shown.length} of ${flows.length} flows are drawn.`),
  ];
}
