import type { ComponentChildren as Children } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { hasToken, setToken } from "../lib/api.ts";
import { words } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { linkTo, type Parameters, type Route } from "../lib/router.ts";
import { Note } from "./layout.tsx";

const valuesOf = (form: HTMLFormElement) => Object.fromEntries(new FormData(form)) as Record<string, string>;

export function TokenForm({ onGiven }: { onGiven: () => void }) {
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    setToken(valuesOf(event.target as HTMLFormElement).token!.trim());
    onGiven();
  };
  return (
    <>
      <Note>
        {hasToken() && "That token was refused. "}
        Give the <code>token</code> from the dashboard's config. Without one, open the link that spanward printed at
        start, or copy the file <code>dashboard-token</code> in its state folder.
      </Note>
      <form class="search" onSubmit={submit}>
        <label>
          <span>Token</span>
          <input name="token" type="password" autocomplete="current-password" required pattern="[ -~]+" />
        </label>
        <button class="primary">Continue</button>
      </form>
    </>
  );
}

interface FieldProps {
  label: string;
  name: string;
}

export const TextField = ({ label, ...input }: FieldProps & { placeholder?: string }) => (
  <label>
    <span>{label}</span>
    <input {...input} spellcheck={false} />
  </label>
);

/** A list of words is offered after "any". */
export function SelectField({
  label,
  name,
  choices,
}: FieldProps & { choices: readonly string[] | Record<string, string> }) {
  const options = Array.isArray(choices)
    ? [["", "any"], ...choices.map((word: string) => [word, words(word)])]
    : Object.entries(choices);
  return (
    <label>
      <span>{label}</span>
      <select name={name}>
        {options.map(([value, text]) => (
          <option key={value} value={value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

interface SearchProps {
  route: Route;
  /** What the fields show for this route. What the reader types stays until the route changes. */
  values: Parameters;
  toParameters?: (values: Record<string, string>) => Parameters;
  children: Children;
}

export function SearchForm({ route, values, toParameters = (given) => given, children }: SearchProps) {
  const { refresh } = useLive();
  const form = useRef<HTMLFormElement>(null);
  useLayoutEffect(() => {
    for (const field of form.current!.querySelectorAll<HTMLInputElement>("[name]")) {
      field.value = String(values[field.name] ?? "");
    }
  }, [route]);
  const submit = (event: SubmitEvent): void => {
    event.preventDefault();
    location.hash = linkTo(route.page, toParameters(valuesOf(form.current!)));
    // With the same filters as before, the address does not change.
    refresh();
  };
  return (
    <form ref={form} class="search" role="search" onSubmit={submit}>
      {children}
      <button class="primary">Search</button>
    </form>
  );
}
