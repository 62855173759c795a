import type { CallView, RunView, SpanView } from "../views/views.ts";
import { api } from "./api.ts";
import { button, fill, h, styled, type Child } from "./dom.ts";
import { flowPicture } from "./flow.ts";
import { capital, count, duration, plural, words } from "./format.ts";
import { badge, card, haltBanner, heading, labelButtons, note, sub, time, toneOf, type View } from "./parts.ts";

const MAX_DEPTH = 8;
const MARKS: Record<string, string> = { passed: "✓", failed: "✕", unobserved: "–" };
const WITHOUT_A_CALL: Record<string, string> = {
  clear: "no call failed or was doubted",
  failed: "the run ended in an error",
  unobserved: "there is too little evidence to judge",
};
const FINDING_TITLES: Record<string, string> = {
  untrusted_destination: "This agent may have been hijacked",
  secret_sent: "This agent sent a secret on",
  loop: "This agent went round in a loop",
};
const GATE_ACTIONS: Record<string, string> = {
  flag: "The gate passed the result on, flagged.",
  record: "The gate only recorded this.",
  ask: "The gate asked a person first.",
  refuse: "The gate refused the call. The server never saw it.",
  withhold: "The gate withheld the result.",
  halt: "The gate halted the run here.",
};

function verdictBanner(word: string, title: string, detail: string): HTMLElement {
  return h("div", `banner ${toneOf(word)}`, h("div", {}, h("strong", "large", title), h("div", {}, detail)));
}

function spanRow(span: SpanView, totalMs: number, callNumber: number | undefined): HTMLElement {
  const percent = (ms: number) => `${(100 * ms) / (totalMs || 1)}%`;
  const row = h(
    "details",
    { class: `span ${span.status}`, id: `span-${span.spanId}` },
    h(
      "summary",
      {},
      styled(
        h(
          "span",
          "name",
          h("span", {}, span.name),
          callNumber && h("span", { class: "number", title: `Call ${callNumber}` }, callNumber),
        ),
        { "--depth": Math.min(span.depth, MAX_DEPTH) },
      ),
      h("span", "track", styled(h("span"), { left: percent(span.offsetMs), width: percent(span.durationMs) })),
      h("span", "took", duration(span.durationMs)),
      h("span", "status", span.status === "unset" ? "unset" : span.status.toUpperCase()),
    ),
  );
  const pairs = [["service", span.service], ["span id", span.spanId], ...span.attributes];
  const list = () =>
    h(
      "dl",
      {},
      pairs.map(([key, value]) => [h("dt", {}, key), h("dd", {}, value)]),
    );
  row.addEventListener("toggle", () => fill(row, list()), { once: true });
  return row;
}

function traceView({ row, spans, calls }: RunView): HTMLElement {
  const numbers = new Map(calls.map(({ spanId, number }) => [spanId, number] as const).reverse());
  const banner =
    row.errorSpans > 0
      ? verdictBanner("error", `${plural(row.errorSpans, "span")} in error`, `of ${count(row.spans)}, by span status`)
      : verdictBanner("ok", "Every span OK", `${plural(row.spans, "span")}, none in error`);
  return card(
    "Trace view",
    banner,
    h(
      "div",
      "spans",
      spans.map((span) => spanRow(span, row.durationMs, numbers.get(span.spanId))),
    ),
  );
}

const layerStrip = ({ layers }: CallView): HTMLElement =>
  h(
    "ol",
    { class: "strip", "aria-label": "Layers" },
    layers.map(([layer, status]) =>
      h(
        "li",
        { class: status, title: `${layer}: ${status}` },
        h("span", { role: "img", "aria-label": status }, MARKS[status]),
        layer,
      ),
    ),
  );

function showSpan(spanId: string): void {
  const row = document.getElementById(`span-${spanId}`) as HTMLDetailsElement;
  row.open = true;
  row.querySelector("summary")!.focus();
}

function callCard(traceId: string, call: CallView): HTMLElement {
  const { number, tool, server, tier, state, reasons, evidence, findings, gateAction = "" } = call;
  const hasFinding = findings.some(({ name }) => name in FINDING_TITLES) && state !== "failed";
  const word = (tier === "block" || tier === "review" ? tier : hasFinding ? "finding" : state) ?? tier ?? "unscored";
  const badges = [
    findings.map(({ name }) => badge("finding", words(name))),
    state && badge(state),
    tier && (tier !== "unscored" || !state) && badge(tier),
  ];
  const lines = [
    ...findings.map(({ text }) => capital(text)),
    ...evidence.map(capital),
    GATE_ACTIONS[gateAction] ?? [],
  ].flat();
  return h(
    "li",
    { class: `call ${toneOf(word)}`, id: `call-${number}`, tabindex: -1 },
    h(
      "div",
      "title",
      h("span", "number", number),
      h("h3", {}, tool),
      server && sub(server),
      h("span", "badges", badges),
    ),
    reasons !== "" && h("p", {}, reasons),
    layerStrip(call),
    h(
      "div",
      "foot",
      h(
        "ul",
        { class: "sub", "aria-label": "Evidence" },
        lines.map((line) => h("li", {}, line)),
      ),
      button("Attributes", () => showSpan(call.spanId), "quiet"),
      labelButtons(traceId, call),
    ),
  );
}

function calibrationView(run: RunView): HTMLElement {
  const { row, calls } = run;
  const { verdict, reason, traceId } = row;
  const detail = reason ?? capital(WITHOUT_A_CALL[verdict ?? ""] ?? "no call explains it");
  const banner = verdict
    ? verdictBanner(verdict, capital(verdict), detail)
    : verdictBanner("", "No verdict", "This trace has no summary of an agent's run.");
  return card(
    "Calibration view",
    banner,
    causeChain(run),
    h(
      "ol",
      "calls",
      calls.map((call) => callCard(traceId, call)),
    ),
  );
}

function causeChain({ firstCause, calls }: RunView): Child {
  if (!firstCause) return undefined;
  const { chain, reason, confidence } = firstCause;
  const steps = chain.map((number) => {
    const show = () => document.getElementById(`call-${number}`)!.focus();
    return h("li", {}, button([h("span", "number", number), calls[number - 1]!.tool], show));
  });
  const text = note(h("strong", {}, `First cause: call ${chain[0]}`), `, as ${reason}. Confidence is ${confidence}.`);
  return h(
    "section",
    { class: "cause", "aria-label": "First cause" },
    text,
    chain.length > 1 && h("ol", "chain", steps),
  );
}

/** One banner for each kind of finding, which leads to the first call that has it. */
function findingBanners({ calls }: RunView): Child[] {
  return Object.entries(FINDING_TITLES).map(([name, title]) => {
    const call = calls.find(({ findings }) => findings.some((finding) => finding.name === name));
    if (!call) return undefined;
    const { text } = call.findings.find((finding) => finding.name === name)!;
    const show = () => document.getElementById(`call-${call.number}`)!.focus();
    const what = h("div", {}, h("strong", {}, title), sub(`Call ${call.number} ${call.tool}: ${text}.`));
    return h("div", "banner warn", what, button("Show the call", show));
  });
}

export async function runPage(traceId: string): Promise<View> {
  const run = await api<RunView>(`runs/${traceId}`);
  const { name, service, startMs, durationMs, evals } = run.row;
  const facts = [
    service,
    time(startMs),
    duration(durationMs),
    ...evals.map((pair) => pair.join("=")),
    h("code", {}, run.row.traceId),
  ];
  const links = run.links.map((link) =>
    h("a", { class: "button", href: link.url, target: "_blank", rel: "noreferrer" }, `Open in ${link.name}`),
  );
  return {
    title: name,
    content: [
      heading(
        name,
        facts.map((fact, index) => [index > 0 && " · ", fact]),
        links,
      ),
      run.halt && haltBanner(run.halt, false),
      findingBanners(run),
      run.secrets.length > 0 &&
        h(
          "p",
          "banner warn",
          `This run exposed a secret (${run.secrets.join(", ")}). It was scrubbed here; replace it where it was issued.`,
        ),
      run.gaps.map((gap) => h("p", "banner warn", gap)),
      h("div", "columns two", traceView(run), calibrationView(run)),
      card("Data flow", flowPicture(run)),
    ],
  };
}
