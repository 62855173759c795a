import type { IncidentsView, IncidentView } from "../../views/types.ts";
import { api } from "../lib/api.ts";
import { capital, count, plural, words } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { parametersOf, type Route } from "../lib/router.ts";
import { ActionButton, ConfirmButton } from "../parts/actions.tsx";
import { SearchForm, SelectField, TextField } from "../parts/forms.tsx";
import { Badge, Card, Heading, Loaded, Note, Pager, RunLink, Sub, Table, Time } from "../parts/layout.tsx";

const ENDINGS = {
  verified: "Outcome verified",
  result_seen: "Result seen",
  corrected: "Verdict corrected",
  wait_ended: "Wait ended",
};

const lacksProof = ({ status, activityMs = 0, evidence }: IncidentView): boolean =>
  status === "open" && activityMs > evidence.atMs;

function State({ incident }: { incident: IncidentView }) {
  const { status, isQuiet, clearedBy, closedMs = 0 } = incident;
  if (isQuiet) return <>{[<Badge of="quiet">Gone quiet</Badge>, <Sub>Not proven fixed</Sub>]}</>;
  return (
    <>
      <Badge of={status}>{capital(status)}</Badge>
      {status !== "open" && (
        <Sub>
          {clearedBy && <RunLink id={clearedBy.traceId}>{ENDINGS[clearedBy.reason]}</RunLink>} <Time at={closedMs} />
        </Sub>
      )}
    </>
  );
}

function Action({ incident: { id, status, title } }: { incident: IncidentView }) {
  const post = (what: string, done: string) => () => api(`incidents/${id}/${what}`, "POST").then(() => done);
  return status === "open" ? (
    <ConfirmButton
      class="quiet"
      aria-label={`Dismiss: ${title}`}
      action={post("dismiss", "The incident is dismissed.")}
      question={`Dismiss “${title}”?`}
      consequence="It moves to the closed incidents. The next such call opens a new one."
      answer="Dismiss"
    >
      Dismiss
    </ConfirmButton>
  ) : (
    <ActionButton class="quiet" aria-label={`Reopen: ${title}`} action={post("reopen", "The incident is open again.")}>
      Reopen
    </ActionButton>
  );
}

const COLUMNS = {
  State: (incident: IncidentView) => <State incident={incident} />,
  "What is wrong": ({ title, agent, server, layer, evidence: { confidence, verifier } }: IncidentView) => (
    <>
      <strong>{title}</strong>
      <Sub>
        {[
          agent,
          server,
          words(layer),
          confidence && `${confidence} confidence`,
          verifier !== "unchecked" && `outcome ${verifier}`,
        ]
          .filter(Boolean)
          .join(" · ")}
      </Sub>
    </>
  ),
  Impact: ({ layer, calls, runs, retries, mayHaveWritten }: IncidentView) => (
    <>
      {layer !== "run" && `${plural(calls, "call")} in `}
      {plural(runs, "run")}
      {mayHaveWritten > 0 && <Sub>{count(mayHaveWritten)} may have written</Sub>}
      {retries > 0 && <Sub>{count(retries)} retried</Sub>}
    </>
  ),
  Since: ({ firstSeenMs, evidence: { traceId, spanId, atMs } }: IncidentView) => (
    <>
      <Time at={firstSeenMs} />
      <Sub>
        <RunLink id={traceId} call={spanId}>
          Last call <Time at={atMs} />
        </RunLink>
      </Sub>
    </>
  ),
  "What to do": (incident: IncidentView) => (
    <>
      {incident.advice}
      {incident.evidence.authority && <Sub>For the {words(incident.evidence.authority)}</Sub>}
      {lacksProof(incident) && (
        <Sub>A call returned {<Time at={incident.activityMs!} />}, with no proof of its outcome.</Sub>
      )}
    </>
  ),
  Action: (incident: IncidentView) => <Action incident={incident} />,
};

export function IncidentsPage({ route }: { route: Route }) {
  const empty = useLive().status.tracksIncidents
    ? "There is none."
    : "There is none. Failed calls and findings open one only if a tool_health connector, here or in the collectors that feed this dashboard, sends it its logs.";
  return (
    <>
      <Heading
        title="Incidents"
        lead="One row for each cause. It clears when the failed layer passes and the outcome is seen."
      />
      <SearchForm route={route} values={parametersOf(route.query)}>
        <SelectField
          label="State"
          name="status"
          choices={{ "": "open, then closed", open: "open", closed: "closed" }}
        />
        <SelectField
          label="Sort by"
          name="sort"
          choices={{ "": "harm", newest: "last call", oldest: "first call", calls: "number of calls" }}
        />
        <TextField label="Words" name="q" placeholder="agent, server, tool, layer or reason" />
      </SearchForm>
      <Loaded<IncidentsView> path={`incidents?${route.query}`}>
        {({ items, total, next }) => (
          <Card title={plural(total, "incident")}>
            <Table rows={items} keyOf={({ id }) => id} columns={COLUMNS} empty={empty} />
            <Pager route={route} next={next} />
            {items.some(lacksProof) && (
              <Note>
                A call that returns clears its incident only if its tool is read-only or its outcome is verified. Give
                the tool <code>read_only</code> or <code>verify</code>, under <code>tools</code> in the config.
              </Note>
            )}
          </Card>
        )}
      </Loaded>
    </>
  );
}
