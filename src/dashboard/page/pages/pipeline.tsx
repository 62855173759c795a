import type { Overview } from "../../views/types.ts";
import { count } from "../lib/format.ts";
import type { Route } from "../lib/router.ts";
import { Badge, Card, Sub, Table } from "../parts/layout.tsx";
import { RangePage, runsIn } from "../parts/range.tsx";

function stateOf({ failure, parked, delivered }: Overview["destinations"][number]) {
  if (failure) return [<Badge of="failed">failing</Badge>, <Sub>{failure}</Sub>];
  if (parked > 0) return <Badge of="review">data parked</Badge>;
  return delivered > 0 ? <Badge of="ok">delivering</Badge> : <Badge of="idle" />;
}

export const PipelinePage = ({ route }: { route: Route }) => (
  <RangePage route={route} title="Pipeline" lead="Where the data goes, and what its senders could record better.">
    {(overview) => (
      <>
        <Card title="Destinations">
          <Table
            rows={overview.destinations}
            keyOf={({ id }) => id}
            empty="There is none."
            columns={{
              Destination: ({ id }) => <strong>{id}</strong>,
              State: stateOf,
              Delivered: ({ delivered }) => count(delivered),
              Waiting: ({ waiting }) => count(waiting),
              Parked: ({ parked }) => count(parked),
              Dropped: ({ dropped }) => count(dropped),
            }}
          />
        </Card>
        <Card title="gen_ai findings">
          <Table
            rows={overview.findings}
            keyOf={({ sdk, finding }) => `${sdk} ${finding}`}
            empty="None was reported in this time."
            columns={{
              SDK: ({ sdk }) => <strong>{sdk}</strong>,
              Finding: ({ finding }) => <code>{finding}</code>,
              Spans: ({ finding, spans }) => <a href={runsIn(overview, { genai: finding })}>{count(spans)}</a>,
              Fix: ({ fix }) => fix,
            }}
          />
        </Card>
      </>
    )}
  </RangePage>
);
