import type { ComponentChildren as Children } from "preact";
import { useEffect, useLayoutEffect } from "preact/hooks";
import { relative } from "../lib/format.ts";
import { useApi, useLive } from "../lib/live.ts";
import { linkTo, parametersOf, settleFocus, type Route } from "../lib/router.ts";

const TONES = {
  good: ["clear", "proceed", "verified", "ok", "cleared"],
  bad: ["failed", "error", "absent", "open"],
  stop: ["blocked", "block", "halted", "untrusted_destination", "secret_sent"],
  warn: ["review", "uncertain", "waiting", "loop", "secret_exposed"],
  mild: ["degraded"],
};

export const toneOf = (word = ""): string =>
  Object.entries(TONES).find(([, words]) => words.includes(word))?.[0] ?? "plain";

export const Badge = ({ of, children = of }: { of: string; children?: Children }) => (
  <span class={`badge ${toneOf(of)}`}>{children}</span>
);

export const Note = ({ children }: { children: Children }) => <p class="note">{children}</p>;
export const Sub = ({ children }: { children: Children }) => <div class="sub">{children}</div>;

export const RunLink = ({ id, call, children }: { id: string; call?: string; children: Children }) => (
  <a href={linkTo(`runs/${id}`, { call })}>{children}</a>
);

export const Time = ({ at }: { at: number }) => (
  <time dateTime={new Date(at).toISOString()} title={new Date(at).toLocaleString()}>
    {relative(at)}
  </time>
);

export function Heading({ title, lead, children }: { title: string; lead?: Children; children?: Children }) {
  useEffect(() => void (document.title = `${title} · spanward`), [title]);
  return (
    <header class="heading">
      <div>
        <h1 tabIndex={-1}>{title}</h1>
        <p class="lead">{lead}</p>
      </div>
      <div class="controls">{children}</div>
    </header>
  );
}

export const Card = ({ title, children }: { title: string; children: Children }) => (
  <section class="card" aria-label={title}>
    <h2>{title}</h2>
    {children}
  </section>
);

interface TableProps<Row> {
  rows: readonly Row[];
  /** With it, a row keeps its element when the list changes, and so its focus and any open dialog. */
  keyOf: (row: Row) => string;
  columns: Record<string, (row: Row) => Children>;
  empty: Children;
}

/** In a narrow window each row becomes a card, with the column's name beside each cell. */
export function Table<Row>({ rows, keyOf, columns, empty }: TableProps<Row>) {
  if (rows.length === 0) return <Note>{empty}</Note>;
  return (
    <table>
      <thead>
        <tr>
          {Object.keys(columns).map((name) => (
            <th scope="col">{name}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {Object.entries(columns).map(([name, cell]) => (
              <td data-label={name}>
                <div>{cell(row)}</div>
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

interface SwitcherProps {
  route: Route;
  name: string;
  current: string;
  choices: Record<string, string>;
}

/** Links that each set one parameter of the page. */
export const Switcher = ({ route, name, current, choices }: SwitcherProps) => (
  <div class="segments">
    {Object.entries(choices).map(([value, text]) => (
      <a
        href={linkTo(route.page, { ...parametersOf(route.query), after: undefined, [name]: value })}
        aria-current={value === current}
      >
        {text}
      </a>
    ))}
  </div>
);

export function Pager({ route: { page, query }, next }: { route: Route; next: number | undefined }) {
  const link = (after: number | undefined, text: string) => (
    <a class="button" href={linkTo(page, { ...parametersOf(query), after })}>
      {text}
    </a>
  );
  return (
    <p class="more">
      {query.has("after") && link(undefined, "First page")} {next !== undefined && link(next, "Next page")}
    </p>
  );
}

/** Draws the API's answer once it has come, and again whenever it changes. */
export function Loaded<Answer>({ path, children }: { path: string; children: (data: Answer) => Children }) {
  const { data, error } = useApi<Answer>(path, useLive().version);
  useLayoutEffect(() => {
    if (data ?? error) settleFocus();
  });
  if (data) return <>{children(data)}</>;
  return error ? <p class="banner warn">{error.message}</p> : <Note>Loading…</Note>;
}
