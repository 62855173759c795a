import type { Page, RunRow } from "../views/views.ts";
import { api } from "./api.ts";
import { h, type Child } from "./dom.ts";
import { count, duration } from "./format.ts";
import { badge, heading, note, olderLink, runLink, sub, table, time, type View } from "./parts.ts";

const VERDICTS = ["failed", "blocked", "review", "degraded", "unobserved", "clear"];
const FINDINGS = ["untrusted_destination", "secret_sent", "loop", "secret_exposed"];
const LAYERS = ["transport", "protocol", "authorization", "execution", "outcome", "undetermined"];
const EVAL = "eval.";

/** `case_id=7, passed=false`, with or without the prefix. A bare word is a case id. */
function evalFilters(text: string): string[][] {
  return text.split(/,\s*(?=[\w.]+\s*=)/).flatMap((part) => {
    const [, key = "case_id", value = ""] = /^\s*(?:(?:eval\.)?([\w.]+)\s*=)?(.*)$/.exec(part) ?? [];
    return value.trim() ? [[EVAL + key, value.trim()]] : [];
  });
}

function searchForm(query: URLSearchParams): HTMLElement {
  const field = (label: string, control: Child) => h("label", {}, h("span", {}, label), control);
  const text = (name: string, placeholder: string, value = query.get(name) ?? "") =>
    h("input", { name, placeholder, value, spellcheck: "false" });
  const select = (name: string, choices: string[][]) =>
    h(
      "select",
      { name },
      choices.map(([value, label = value]) => h("option", { value, selected: value === query.get(name) }, label)),
    );
  const anyOf = (values: string[]) => [["", "any"], ...values.map((value) => [value])];
  const evals = [...query]
    .filter(([key]) => key.startsWith(EVAL))
    .map(([key, value]) => `${key.slice(EVAL.length)}=${value}`);
  const form = h(
    "form",
    { class: "search", role: "search" },
    field("Verdict", select("verdict", anyOf(VERDICTS))),
    field("Failed layer", select("layer", anyOf(LAYERS))),
    field("Finding", select("finding", anyOf(FINDINGS))),
    field("Tool", text("tool", "whole name")),
    field("Eval", text("eval", "passed=false", evals.join(", "))),
    field("Trace id", text("trace", "32 hex digits")),
    field(
      "Show",
      select("show", [
        ["", "agent runs"],
        ["all", "all traces"],
      ]),
    ),
    h("button", "primary", "Search"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { trace, eval: evalText = "", ...rest } = Object.fromEntries(new FormData(form)) as Record<string, string>;
    const filters = [...Object.entries(rest).filter(([, value]) => value.trim()), ...evalFilters(evalText)];
    location.hash = trace?.trim()
      ? `/runs/${encodeURIComponent(trace.trim())}`
      : `/runs?${new URLSearchParams(filters)}`;
  });
  return form;
}

const cells = ({
  traceId,
  name,
  service,
  verdict,
  reason,
  calls,
  errorSpans,
  durationMs,
  startMs,
  evals,
}: RunRow): Child[] => [
  badge(verdict ?? "no verdict"),
  [
    runLink(traceId, h("strong", {}, name || traceId)),
    sub([service, ...evals.map(([key, value]) => `${key.slice(EVAL.length)}=${value}`)].join(" · ")),
  ],
  reason ?? h("span", "sub", "–"),
  errorSpans > 0 ? `${count(errorSpans)} in error` : "no error",
  count(calls),
  duration(durationMs),
  time(startMs),
];

export async function runsPage(query: URLSearchParams): Promise<View> {
  const { items, next } = await api<Page<RunRow>>(`runs?${query}`);
  const none =
    query.size > 0
      ? "No run matches."
      : "Traces have arrived, but none has an agent, model or tool span. Choose “all traces” to see them.";
  const list = table(["Verdict", "Run", "Why", "Span status", "Calls", "Took", "Started"], items.map(cells));
  return {
    title: "Runs",
    content: [
      heading("Runs", "The last to arrive comes first."),
      searchForm(query),
      h("section", "card runs", items.length > 0 ? list : note(none)),
      olderLink("runs", query, next),
    ],
  };
}
