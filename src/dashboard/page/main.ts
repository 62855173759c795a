import type { Status } from "../views/views.ts";
import { api, hasToken, NeedsToken, setToken } from "./api.ts";
import { button, fill, h, refresh } from "./dom.ts";
import { incidentsPage } from "./incidents.ts";
import { overviewPage } from "./overview.ts";
import { heading, type View } from "./parts.ts";
import { reviewPage } from "./review.ts";
import { runPage } from "./run.ts";
import { runsPage } from "./runs.ts";
import { welcome } from "./welcome.ts";

const POLL_MS = 3000;

const main = document.querySelector("main")!;
const refreshButton = document.querySelector<HTMLElement>("#refresh")!;
/** What was stored when the page was drawn. */
let drawnAt: Status | undefined;
let draws = 0;

const isEmpty = ({ traces, openIncidents }: Status): boolean => traces + openIncidents === 0;

function signIn(): View {
  const input = h("input", { type: "password", autocomplete: "current-password", required: true, pattern: "[ -~]+" });
  const form = h("form", "search", h("label", {}, h("span", {}, "Token"), input), h("button", "primary", "Open"));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    setToken(input.value.trim());
    refresh();
  });
  const lead = hasToken() ? "That token was refused." : "Give the token from the dashboard's config.";
  return { title: "Token needed", content: h("div", "welcome", heading("Token needed", lead), form) };
}

async function readStatus(): Promise<Status> {
  const status = await api<Status>("status");
  document.querySelector("#open-incidents")!.textContent = String(status.openIncidents || "");
  return status;
}

async function viewAt(page: string, id: string | undefined, query: URLSearchParams): Promise<View> {
  const status = (drawnAt = await readStatus());
  if (page === "incidents") return incidentsPage(status);
  if (page === "review") return reviewPage(query);
  if (isEmpty(status)) return welcome(status);
  if (page === "runs") return id ? runPage(id) : runsPage(query);
  return overviewPage(query);
}

function failure(error: Error): View {
  if (error instanceof NeedsToken) return signIn();
  return { title: "Not available", content: heading("Not available", error.message, button("Try again", refresh)) };
}

async function draw(isNavigation: boolean): Promise<void> {
  const mine = ++draws;
  const { pathname, searchParams } = new URL(`http://page/${location.hash.replace(/^#\/?/, "")}`);
  const [, page = "", id] = pathname.split("/");
  const { title, content } = await viewAt(page, id, searchParams).catch(failure);
  if (mine !== draws) return;
  const hadFocus = main.contains(document.activeElement) || document.activeElement === refreshButton;
  document.title = `${title} · spanward`;
  refreshButton.hidden = true;
  for (const link of document.querySelectorAll<HTMLAnchorElement>("nav a")) {
    link.ariaCurrent = link.hash === `#/${page}` ? "page" : null;
  }
  main.replaceChildren();
  fill(main, content);
  if (isNavigation) scrollTo(0, 0);
  if (isNavigation || hadFocus) main.querySelector("h1")?.focus({ preventScroll: true });
}

/** A page is not redrawn under its reader. New data only offers a button. */
async function poll(): Promise<void> {
  const status = drawnAt && !document.hidden && (await readStatus().catch(() => undefined));
  if (!status || !drawnAt) return;
  if (status.storedBytes === drawnAt.storedBytes && status.openIncidents === drawnAt.openIncidents) return;
  if (isEmpty(drawnAt)) refresh();
  else refreshButton.hidden = false;
}

refreshButton.addEventListener("click", refresh);
document.querySelector("#skip")!.addEventListener("click", () => main.querySelector("h1")?.focus());
addEventListener("hashchange", () => void draw(true));
addEventListener("refresh", () => void draw(false));
setInterval(() => void poll(), POLL_MS);
await draw(false);
