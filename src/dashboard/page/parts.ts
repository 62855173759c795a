// The pieces that several pages use.
import type { Halt, Label, Reviewable } from "../views/views.ts";
import { api } from "./api.ts";
import { announce, button, h, refresh, type Child } from "./dom.ts";
import { relative } from "./format.ts";

export interface View {
  title: string;
  content: Child;
}

const TONES: Record<string, string[]> = {
  good: ["clear", "proceed", "verified", "ok", "cleared"],
  bad: ["failed", "error", "absent", "open"],
  stop: ["blocked", "block", "halted"],
  warn: ["review", "degraded", "uncertain", "waiting", "finding"],
};

export const toneOf = (word = ""): string => Object.keys(TONES).find((tone) => TONES[tone]!.includes(word)) ?? "plain";
export const badge = (word: string, text = word): HTMLElement => h("span", `badge ${toneOf(word)}`, text);
export const note = (...text: Child[]): HTMLElement => h("p", "note", text);
export const sub = (...text: Child[]): HTMLElement => h("div", "sub", text);
export const runLink = (traceId: string, text: Child): HTMLElement => h("a", { href: `#/runs/${traceId}` }, text);

export const time = (atMs: number): HTMLElement =>
  h("time", { datetime: new Date(atMs).toISOString(), title: new Date(atMs).toLocaleString() }, relative(atMs));

export const heading = (title: Child, lead: Child, ...controls: Child[]): HTMLElement =>
  h(
    "header",
    "heading",
    h("div", {}, h("h1", { tabindex: -1 }, title), h("p", "lead", lead)),
    h("div", "controls", controls),
  );

export const card = (title: string, ...content: Child[]): HTMLElement =>
  h("section", { class: "card", "aria-label": title }, h("h2", {}, title), content);

/** In a narrow window each row becomes a card, with the column's name beside each cell. */
export function table(columns: readonly string[], rows: readonly (readonly Child[])[]): HTMLElement {
  const head = h(
    "tr",
    {},
    columns.map((name) => h("th", { scope: "col" }, name)),
  );
  const cell = (content: Child, index: number) => h("td", { "data-label": columns[index] }, h("div", {}, content));
  return h(
    "table",
    {},
    h("thead", {}, head),
    h(
      "tbody",
      {},
      rows.map((cells) => h("tr", {}, cells.map(cell))),
    ),
  );
}

/** Links that each set one parameter of the page. */
export const switcher = (page: string, key: string, current: string, choices: Record<string, string>): HTMLElement =>
  h(
    "div",
    "segments",
    Object.entries(choices).map(([value, text]) =>
      h("a", { href: `#/${page}?${key}=${value}`, "aria-current": value === current && "true" }, text),
    ),
  );

export function olderLink(page: string, query: URLSearchParams, next: number | undefined): Child {
  const older = new URLSearchParams(query);
  older.set("after", String(next));
  return next !== undefined && h("p", "more", h("a", { class: "button", href: `#/${page}?${older}` }, "Older"));
}

/** Pressing the chosen label again takes it back. */
export function labelButtons(traceId: string, call: Reviewable): HTMLElement {
  const labels: Label[] = ["right", "wrong"];
  const show = () =>
    buttons.forEach((one, index) => one.setAttribute("aria-pressed", String(labels[index] === call.label)));
  const choose = async (label: Label) => {
    const path = `runs/${traceId}/calls/${call.labelSpanId}/label?as=${call.label === label ? "none" : label}`;
    call.label = (await api<{ label?: Label }>(path, "POST")).label;
    show();
    announce(call.label ? `Marked ${call.tool} as ${call.label}.` : `Took back the label of ${call.tool}.`);
  };
  const buttons = labels.map((label) => button(label === "right" ? "Right" : "Wrong", () => choose(label), label));
  show();
  const about = {
    class: "segments labels",
    role: "group",
    "aria-label": `Was call ${call.number}, ${call.tool}, right?`,
  };
  return h("div", { ...about, title: "Was this call's result right?" }, buttons);
}

export function haltBanner({ runId, tool, rule, atMs, expiresMs }: Halt, linked: boolean): HTMLElement {
  const release = async () => {
    await api(`runs/${runId}/release`, "POST");
    announce("The run is released.");
    refresh();
  };
  const subject = linked ? runLink(runId, `run ${runId.slice(0, 8)}`) : "this run";
  const what = h("strong", {}, "The gate halted ", subject, " at ", h("code", {}, tool));
  const detail = sub(
    rule && `Rule ${rule}, `,
    time(atMs),
    ". Its calls that are not read-only are refused until you release it, or it expires ",
    time(expiresMs),
    ".",
  );
  return h("div", "banner stop", h("div", {}, what, detail), button("Release run", release));
}
