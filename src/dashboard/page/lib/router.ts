// Pages are addressed by the URL's fragment, as in `#/runs?verdict=failed`.
import { useLayoutEffect, useState } from "preact/hooks";
import { setToken } from "./api.ts";

export interface Route {
  readonly page: string;
  readonly ids: readonly string[];
  readonly query: URLSearchParams;
}

export type Parameters = Record<string, string | number | undefined>;

/** A link to a page. Parameters that are undefined or empty are left out. */
export function linkTo(path: string, parameters: Parameters = {}): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined && value !== "");
  const query = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  return `#/${path}${given.length > 0 ? `?${query}` : ""}`;
}

export const parametersOf = (query: URLSearchParams): Parameters => Object.fromEntries(query);

function readRoute(): Route {
  const { pathname, searchParams: query } = new URL(`http://page/${location.hash.replace(/^#\/?/, "")}`);
  const [, page = "", ...ids] = pathname.split("/");
  const token = query.get("token");
  if (token !== null) {
    // It comes in the link that is printed at start, and must not stay in the address bar.
    setToken(token);
    query.delete("token");
    history.replaceState(history.state, "", linkTo(pathname.slice(1), parametersOf(query)));
  }
  return { page, ids, query };
}

/** Where the reader was on each page of the history. The browser cannot restore it, as content comes later. */
const positions = new Map<string, { top: number; link: number }>();
let entry = "";
let isArriving = false;

const links = (): Element[] => [...document.querySelectorAll("main a")];

function enter(): void {
  entry = (history.state as string | null) ?? String(Math.random());
  history.replaceState(entry, "");
}

/** Called when a page's content is drawn: goes back to where the reader was, or else to the page's top. */
export function settleFocus(): void {
  if (!isArriving) return;
  isArriving = false;
  const position = positions.get(entry);
  if (!position && document.activeElement?.closest("main form")) return;
  const focused = (position && links()[position.link]) ?? document.querySelector("h1");
  (focused as HTMLElement | null)?.focus({ preventScroll: true });
  scrollTo(0, position?.top ?? 0);
}

export function useRoute(): Route {
  const [route, setRoute] = useState(readRoute);
  // Before the first paint, so that no change of the address is missed.
  useLayoutEffect(() => {
    history.scrollRestoration = "manual";
    enter();
    const move = (): void => {
      positions.set(entry, { top: scrollY, link: links().indexOf(document.activeElement!) });
      enter();
      isArriving = true;
      setRoute(readRoute());
    };
    addEventListener("hashchange", move);
    return () => removeEventListener("hashchange", move);
  }, []);
  return route;
}
