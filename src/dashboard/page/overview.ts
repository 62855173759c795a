import type { Overview } from "../views/views.ts";
import { api } from "./api.ts";
import { h, styled, type Child } from "./dom.ts";
import { count, plural, share } from "./format.ts";
import { badge, card, heading, note, sub, switcher, table, toneOf, type View } from "./parts.ts";

const RANGES = { "1h": "1 hour", "24h": "24 hours", "7d": "7 days", "30d": "30 days" };
const HOUR_MS = 3_600_000;

const figure = (name: string, value: string, detail: string): HTMLElement =>
  h("div", "card figure", h("div", "name", name), h("div", "value", value), sub(detail));

function rateChart({ series, stepMs }: Overview): Child {
  const format = stepMs > HOUR_MS ? ({ month: "short", day: "numeric" } as const) : ({ timeStyle: "short" } as const);
  const when = (atMs: number) => new Date(atMs).toLocaleString(undefined, format);
  const columns = series.map(({ atMs, calls, withEnvelope, verified }) => {
    const text = `${new Date(atMs).toLocaleString()}: ${plural(calls, "call")}, ${share(withEnvelope, calls)} with a result, ${share(verified, calls)} verified`;
    const bar = (kind: string, part: number) => styled(h("span", kind), { height: `${(100 * part) / calls}%` });
    return calls === 0
      ? h("div")
      : h(
          "div",
          { role: "img", "aria-label": text, title: text },
          bar("envelope", withEnvelope),
          bar("verified", verified),
        );
  });
  const ticks = [0, series.length >> 1, series.length - 1].map((index) => h("span", {}, when(series[index]!.atMs)));
  return [
    h(
      "p",
      "legend",
      h("span", "envelope", "A result came back"),
      h("span", "verified", "Its effect was seen at the destination"),
    ),
    h(
      "div",
      "chart",
      h(
        "div",
        "scale",
        ["100%", "50%", "0%"].map((text) => h("span", {}, text)),
      ),
      h("div", "plot", columns),
      h("div", "ticks", ticks),
    ),
  ];
}

function bars(rows: [string, number][], empty: string, tone: (name: string) => string, filter?: string): Child {
  const most = Math.max(...rows.map(([, value]) => value));
  const items = rows.map(([name, value]) =>
    h(
      "li",
      tone(name),
      filter ? h("a", { href: `#/runs?${new URLSearchParams({ [filter]: name })}` }, name) : h("span", {}, name),
      h("span", "track", styled(h("span"), { width: `${(100 * value) / most}%` })),
      h("b", {}, count(value)),
    ),
  );
  return rows.length > 0 ? h("ul", "bars", items) : note(empty);
}

function findings({ findings: rows }: Overview): Child {
  if (rows.length === 0) return note("None was reported in this time.");
  const cells = rows.map(({ sdk, finding, spans, fix }, index) => [
    h("strong", rows[index - 1]?.sdk === sdk ? "repeated" : {}, sdk),
    h("code", {}, finding),
    count(spans),
    fix,
  ]);
  return table(["SDK", "Finding", "Spans", "Fix"], cells);
}

function queues({ destinations }: Overview): Child {
  const rows = destinations.map(({ id, failure, delivered, waiting, parked, dropped }) => [
    h("strong", {}, id),
    failure
      ? [badge("failed", "failing"), sub(failure)]
      : parked > 0
        ? badge("review", "data parked")
        : delivered > 0
          ? badge("ok", "delivering")
          : badge("idle"),
    ...[delivered, waiting, parked, dropped].map(count),
  ]);
  return table(["Destination", "State", "Delivered", "Waiting", "Parked", "Dropped"], rows);
}

export async function overviewPage(query: URLSearchParams): Promise<View> {
  const range = query.get("range") ?? "24h";
  const data = await api<Overview>(`overview?${new URLSearchParams({ range })}`);
  const { calls, withEnvelope, verified, verdicts, failures, secrets } = data;
  const sum = (rows: [string, number][]) => rows.reduce((total, [, value]) => total + value, 0);
  return {
    title: "Overview",
    content: [
      heading("Overview", "What the tools said, against what could be shown.", switcher("", "range", range, RANGES)),
      h(
        "div",
        "figures",
        figure("Runs", count(sum(verdicts)), plural(calls, "tool call")),
        figure("Envelope rate", share(withEnvelope, calls), "calls that got a result"),
        figure(
          "Verified rate",
          share(verified, calls),
          verified > 0 ? "calls whose effect was seen" : "none; a tool's verify setting checks its effect",
        ),
        figure("Failed calls", count(sum(failures)), `${share(sum(failures), calls)} of all calls`),
      ),
      card(
        "Envelope rate against verified rate",
        calls > 0 ? rateChart(data) : note("No tool call started in this time."),
      ),
      h(
        "div",
        "columns three",
        card("Runs by verdict", bars(verdicts, "No run started in this time.", toneOf, "verdict")),
        card(
          "Failures by layer",
          bars(failures, "No failure was seen.", () => "bad", "layer"),
        ),
        card(
          "Spans with secrets scrubbed",
          bars(secrets, "None was scrubbed in this time.", () => "accent"),
        ),
      ),
      card("Destinations", queues(data)),
      card("gen_ai findings", findings(data)),
    ],
  };
}
