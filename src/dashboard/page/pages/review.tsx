import { useState } from "preact/hooks";
import type { ReviewItem, ReviewView } from "../../views/types.ts";
import { useCommand } from "../lib/live.ts";
import { linkTo, type Route } from "../lib/router.ts";
import { HaltBanner, LabelButtons, ReleaseNote } from "../parts/gate.tsx";
import { Badge, Card, Heading, Loaded, Pager, RunLink, Sub, Switcher, Table, Time } from "../parts/layout.tsx";

const keyOf = ({ run, number }: ReviewItem): string => `${run.traceId} ${number}`;

function emptyText(route: Route, next: number | undefined) {
  if (next !== undefined) return "These calls all have a label. There are older ones on the next page.";
  if (!route.query.has("after")) return "Nothing waits for review.";
  return <a href={linkTo("review")}>These calls all have a label. Go back to the newest.</a>;
}

function Queue({ route, view: { items, next } }: { route: Route; view: ReviewView }) {
  // A call that was clicked here stays in the list with its label, so that no row moves under the pointer.
  const [labelled, setLabelled] = useState<ReviewItem[]>([]);
  const rows = [...new Map([...labelled, ...items].map((item) => [keyOf(item), item])).values()];
  return (
    <Card title="Doubted results">
      <Table
        rows={rows.sort((a, b) => b.arrival - a.arrival || a.number - b.number)}
        keyOf={keyOf}
        empty={emptyText(route, next)}
        columns={{
          Tier: ({ tier = "" }) => <Badge of={tier} />,
          Call: ({ run, tool, number, labelSpanId }) => (
            <>
              <RunLink id={run.traceId} call={labelSpanId}>
                <strong>{tool}</strong>
              </RunLink>
              <Sub>
                call {number} of {run.name}
              </Sub>
            </>
          ),
          Why: ({ reasons, gateAction }) => [reasons, gateAction && <Sub>gate: {gateAction}</Sub>],
          Started: ({ run }) => <Time at={run.startMs} />,
          "The result was": (item) => (
            <LabelButtons
              traceId={item.run.traceId}
              call={item}
              onLabel={(label) => setLabelled((before) => [...before, { ...item, label }])}
            />
          ),
        }}
      />
      <Pager route={route} next={next} />
    </Card>
  );
}

export const ReviewPage = ({ route }: { route: Route }) => (
  <>
    <Heading
      title="Review"
      lead={<>Mark each doubted result right or wrong. Your labels feed {<code>{useCommand("gate report")}</code>}.</>}
    >
      <Switcher
        route={route}
        name="show"
        current={route.query.get("show") ?? "open"}
        choices={{ open: "To label", all: "All" }}
      />
    </Heading>
    <Loaded<ReviewView> path={`review?${route.query}`}>
      {(view) => (
        <>
          {view.halts.map((halt) => (
            <HaltBanner key={halt.runId} halt={halt} />
          ))}
          <Queue route={route} view={view} />
          {view.releases.length > 0 && (
            <Card title="Released">
              {view.releases.map((release) => (
                <ReleaseNote release={release} />
              ))}
            </Card>
          )}
        </>
      )}
    </Loaded>
  </>
);
