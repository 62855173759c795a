import { useEffect } from "preact/hooks";
import type { RunView } from "../../views/types.ts";
import { capital, count, duration, plural } from "../lib/format.ts";
import type { Route } from "../lib/router.ts";
import { CallCard, showCall } from "../parts/call.tsx";
import { FlowPicture } from "../parts/flow.tsx";
import { HaltBanner, ReleaseNote } from "../parts/gate.tsx";
import { Card, Heading, Loaded, Note, Time, toneOf } from "../parts/layout.tsx";
import { Spans } from "../parts/spans.tsx";

function Verdict({ run: { row, calls, summary, cause, firstCause } }: { run: RunView }) {
  const jump = (number: number) => (
    <button type="button" onClick={() => showCall(number)}>
      <span class="number">{number}</span>
      {calls[number - 1]!.tool}
    </button>
  );
  const chain = firstCause?.chain ?? (cause ? [cause] : []);
  return (
    <section class={`banner verdict ${toneOf(row.verdict)}`} aria-label="Verdict">
      <strong class="large">{capital(row.verdict ?? "no verdict")}</strong>
      <p>{summary}</p>
      {chain.length > 0 && (
        <section class="cause" aria-label="First cause">
          <span>Start at</span>
          <ol class="chain">
            {chain.map((number) => (
              <li>{jump(number)}</li>
            ))}
          </ol>
          {firstCause && (
            <Note>
              It is the first cause, as {firstCause.reason}. Confidence is {firstCause.confidence}.
            </Note>
          )}
        </section>
      )}
    </section>
  );
}

function SpanStatus({ run: { row, isCut } }: { run: RunView }) {
  if (row.errorSpans > 0) {
    return <p class="banner bad">{`${plural(row.errorSpans, "span")} in error, of ${count(row.spans)}`}</p>;
  }
  if (isCut) return <p class="banner plain">No error in the {plural(row.spans, "span")} that were kept</p>;
  return <p class="banner good">Every span OK: {plural(row.spans, "span")}, none in error</p>;
}

function RunDetails({ run, wanted }: { run: RunView; wanted: string | null }) {
  const { row, calls, links, halt, release, secrets, gaps } = run;
  useEffect(() => {
    const call = calls.find(({ spanId, labelSpanId }) => wanted === spanId || wanted === labelSpanId);
    if (call) showCall(call.number);
  }, [wanted]);
  const facts = [
    row.service,
    <Time at={row.startMs} />,
    duration(row.durationMs),
    ...row.evals.map((pair) => pair.join("=")),
    <code>{row.traceId}</code>,
  ];
  return (
    <>
      <Heading title={row.name} lead={facts.map((fact, index) => [index > 0 && " · ", fact])}>
        {links.map(({ name, url }) => (
          <a class="button" href={url} target="_blank" rel="noreferrer">
            Open in {name}
          </a>
        ))}
      </Heading>
      <Verdict run={run} />
      {halt && <HaltBanner halt={halt} />}
      {release && <ReleaseNote release={release} />}
      {(secrets.length > 0 || row.findings?.includes("secret_exposed")) && (
        <p class="banner warn">
          This run exposed a secret{secrets.length > 0 && ` (${secrets.join(", ")})`}. It was scrubbed here; replace it
          where it was issued.
        </p>
      )}
      {gaps.map((gap) => (
        <p class="banner warn">{gap}</p>
      ))}
      <div class="columns">
        <Card title="Calls">
          {calls.length === 0 && <Note>This run shows no tool call.</Note>}
          <ol class="calls">
            {calls.map((call) => (
              <CallCard key={`${call.spanId} ${call.number}`} run={run} call={call} />
            ))}
          </ol>
        </Card>
        <Card title="Spans">
          <SpanStatus run={run} />
          <Spans run={run} />
        </Card>
      </div>
      <Card title="Data flow">
        <FlowPicture run={run} />
      </Card>
    </>
  );
}

export const RunPage = ({ route: { ids, query } }: { route: Route }) => (
  <Loaded<RunView> path={`runs/${ids[0]}`}>{(run) => <RunDetails run={run} wanted={query.get("call")} />}</Loaded>
);
