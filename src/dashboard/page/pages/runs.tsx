import type { RunRow, RunsView } from "../../views/types.ts";
import { count, dateAndTime, duration, plural, words } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { parametersOf, type Parameters, type Route } from "../lib/router.ts";
import { SearchForm, SelectField, TextField } from "../parts/forms.tsx";
import { Badge, Card, Heading, Loaded, Pager, RunLink, Sub, Table, Time } from "../parts/layout.tsx";

const RANGES = { "": "any", "1h": "last hour", "24h": "last 24 hours", "7d": "last 7 days", "30d": "last 30 days" };
/** The choice that keeps the `from` and `to` of a link. */
const PERIOD = "period";
/** Filters that only links set. They get a field while they apply, so that they can be seen and cleared. */
const LINKED = { server: "Server", secret: "Secret rule", genai: "gen_ai finding" };
const EVAL = "eval.";

/** `case_id=7, passed=false`, with or without the prefix. A bare word is a case id. */
function evalFilters(text: string): Parameters {
  const filters = text.split(/,\s*(?=[\w.]+\s*=)/).map((part) => {
    const [, key = "case_id", value = ""] = /^\s*(?:(?:eval\.)?([\w.]+)\s*=)?(.*)$/.exec(part) ?? [];
    return [EVAL + key, value.trim()] as const;
  });
  return Object.fromEntries(filters);
}

const evalText = (pairs: [string, string][]): string[] =>
  pairs.filter(([key]) => key.startsWith(EVAL)).map(([key, value]) => `${key.slice(EVAL.length)}=${value}`);

function RunSearch({ route }: { route: Route }) {
  const { verdicts, layers, reasons, findings } = useLive().status.vocabulary;
  const given = parametersOf(route.query);
  const { from, to } = given;
  const period = from && to ? { [PERIOD]: `${dateAndTime(Number(from))} to ${dateAndTime(Number(to))}` } : undefined;
  return (
    <SearchForm
      route={route}
      values={{ ...given, ...(period && { range: PERIOD }), eval: evalText([...route.query]).join(", ") }}
      toParameters={({ eval: evals = "", range, ...rest }) => ({
        ...rest,
        ...(range === PERIOD ? { from, to } : { range }),
        ...evalFilters(evals),
      })}
    >
      <SelectField label="Started" name="range" choices={{ ...RANGES, ...period }} />
      <SelectField label="Verdict" name="verdict" choices={[...verdicts, "none"]} />
      <SelectField label="Finding" name="finding" choices={findings} />
      <SelectField
        label="Failed layer"
        name="layer"
        choices={{ "": "any or none", any: "any", ...Object.fromEntries(layers.map((layer) => [layer, layer])) }}
      />
      <SelectField label="Reason" name="reason" choices={reasons} />
      <SelectField label="Show" name="show" choices={{ "": "agent runs", all: "all traces" }} />
      <TextField label="Service" name="service" placeholder="whole name" />
      <TextField label="Tool" name="tool" placeholder="whole name" />
      <TextField label="Eval" name="eval" placeholder="passed=false" />
      <TextField label="Trace id" name="trace" placeholder="its start, or a traceparent" />
      {Object.entries(LINKED).map(([name, label]) => given[name] && <TextField label={label} name={name} />)}
    </SearchForm>
  );
}

const COLUMNS = {
  Verdict: ({ verdict = "no verdict", findings = [] }: RunRow) => (
    <div class="badges">
      {[verdict, ...findings].map((word) => (
        <Badge of={word}>{words(word)}</Badge>
      ))}
    </div>
  ),
  Run: ({ traceId, name, service, evals }: RunRow) => (
    <>
      <RunLink id={traceId}>
        <strong>{name || traceId}</strong>
      </RunLink>
      <Sub>{[service, ...evalText(evals)].join(" · ")}</Sub>
    </>
  ),
  Why: ({ reason }: RunRow) => reason ?? "–",
  Calls: ({ calls }: RunRow) => count(calls),
  Took: ({ durationMs }: RunRow) => duration(durationMs),
  Started: ({ startMs }: RunRow) => <Time at={startMs} />,
};

export function RunsPage({ route }: { route: Route }) {
  const empty =
    route.query.size > 0
      ? "No run matches. One that has only just ended may still be held."
      : "Traces have arrived, but none has an agent, model or tool span. Choose “all traces” to see them.";
  return (
    <>
      <Heading title="Runs" lead="The last to arrive comes first." />
      <RunSearch route={route} />
      <Loaded<RunsView> path={`runs?${route.query}`}>
        {({ items, total, next }) => (
          <div class="runs">
            <Card title={plural(total, "run")}>
              <Table rows={items} keyOf={({ traceId }) => traceId} columns={COLUMNS} empty={empty} />
              <Pager route={route} next={next} />
            </Card>
          </div>
        )}
      </Loaded>
    </>
  );
}
