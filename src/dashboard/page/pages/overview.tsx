import type { ComponentChildren } from "preact";
import type { Finding } from "../../../sdk/attributes/findings.ts";
import type { IncidentView, Overview } from "../../views/types.ts";
import { count, plural, share, sum } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { linkTo, type Route } from "../lib/router.ts";
import { Bars, VerdictChart } from "../parts/charts.tsx";
import { Badge, Card, Note, Sub, Time } from "../parts/layout.tsx";
import { RangePage, runsIn } from "../parts/range.tsx";

const FINDINGS: Record<Finding, [title: string, detail: string]> = {
  untrusted_destination: ["may have been hijacked", "A call acted on a target that only outside text had named."],
  secret_sent: ["sent a secret on", "A secret from one result went into a call that leaves."],
  secret_exposed: ["exposed a secret", "It was scrubbed here. Replace it where it was issued."],
  loop: ["looped", "The same call got the same answer a third time."],
};

interface ItemProps {
  kind: string;
  /** The word whose tone the badge takes. */
  tone: string;
  href: string;
  title: string;
  children: ComponentChildren;
}

const Item = ({ kind, tone, href, title, children }: ItemProps) => (
  <li>
    <Badge of={tone}>{kind}</Badge>
    <div>
      <a href={href}>{title}</a>
      <Sub>{children}</Sub>
    </div>
  </li>
);

function IncidentItem({
  incident: { id, layer, title, calls, runs, firstSeenMs, advice },
}: {
  incident: IncidentView;
}) {
  const look = layer === "change" ? { kind: "change", tone: "review" } : { kind: "incident", tone: "open" };
  return (
    <Item {...look} href={linkTo("incidents", { q: id })} title={title}>
      {layer !== "change" && `${layer === "run" ? plural(runs, "run") : plural(calls, "call")}. `}First seen{" "}
      <Time at={firstSeenMs} />. {advice}
    </Item>
  );
}

function Attention({ overview }: { overview: Overview }) {
  const { halts, openIncidents } = useLive().status;
  const runsWith = new Map(overview.runFindings);
  const items = [
    halts > 0 && (
      <Item key="halts" kind="halt" tone="halted" href={linkTo("review")} title={`${plural(halts, "run")} halted`}>
        A gate waits for you.
      </Item>
    ),
    ...Object.entries(FINDINGS).map(([finding, [what, detail]]) => {
      const runs = runsWith.get(finding);
      if (!runs) return false;
      const title = `${plural(runs, "run")} ${what}`;
      return (
        <Item key={finding} kind="finding" tone={finding} href={runsIn(overview, { finding })} title={title}>
          {detail}
        </Item>
      );
    }),
    ...overview.incidents.map((incident) => <IncidentItem key={incident.id} incident={incident} />),
  ].filter(Boolean);
  return (
    <Card title="Needs attention">
      {items.length > 0 ? <ul class="attention">{items}</ul> : <Note>No halt, finding or open incident.</Note>}
      {openIncidents > overview.incidents.length && (
        <a href={linkTo("incidents")}>All {plural(openIncidents, "open incident")}</a>
      )}
    </Card>
  );
}

const Figure = ({ name, value, detail, href }: Record<"name" | "value" | "detail" | "href", string>) => (
  <a class="card figure" href={href}>
    <div class="name">{name}</div>
    <div class="value">{value}</div>
    <Sub>{detail}</Sub>
  </a>
);

function Figures({ overview }: { overview: Overview }) {
  const { calls, withEnvelope, verified, verdicts, failures, inputTokens, outputTokens } = overview;
  const all = runsIn(overview);
  return (
    <div class="figures">
      <Figure name="Runs" value={count(sum(verdicts))} detail={plural(calls, "tool call")} href={all} />
      <Figure
        name="Failed calls"
        value={count(sum(failures))}
        detail={`${share(sum(failures), calls)} of all calls`}
        href={runsIn(overview, { layer: "any" })}
      />
      <Figure
        name="Verified rate"
        value={share(verified, calls)}
        detail={`effect seen; ${share(withEnvelope, calls)} got a result`}
        href={all}
      />
      <Figure
        name="Tokens"
        value={inputTokens + outputTokens > 0 ? count(inputTokens + outputTokens) : "–"}
        detail={`${count(inputTokens)} in, ${count(outputTokens)} out`}
        href={all}
      />
    </div>
  );
}

function Elsewhere({ overview: { verdicts, storedRuns } }: { overview: Overview }) {
  const { traces } = useLive().status;
  const outside = storedRuns - sum(verdicts);
  return (
    <Note>
      {outside > 0 && <a href={linkTo("runs")}>{plural(outside, "more run")} started outside this range. </a>}
      {traces > storedRuns && (
        <a href={linkTo("runs", { show: "all" })}>
          {plural(traces - storedRuns, "trace")} showed no agent, model or tool.
        </a>
      )}
    </Note>
  );
}

export const OverviewPage = ({ route }: { route: Route }) => (
  <RangePage route={route} title="Overview" lead="What needs a person first, and then how the runs went.">
    {(overview) => {
      const bars = (title: string, filter: string, rows: [string, number][], tone?: string) => (
        <Card title={title}>
          <Bars
            rows={rows}
            tone={tone}
            link={(name) => runsIn(overview, { [filter]: name })}
            empty="None in this time."
          />
        </Card>
      );
      return (
        <>
          <Attention overview={overview} />
          <Card title="Verdicts over time">
            <VerdictChart overview={overview} />
            <Elsewhere overview={overview} />
          </Card>
          <Figures overview={overview} />
          <div class="columns">
            {bars("Runs by verdict", "verdict", overview.verdicts)}
            {bars("Failed calls by reason", "reason", overview.reasons, "bad")}
            {bars("Failed calls by layer", "layer", overview.failures, "bad")}
            {bars("Secrets scrubbed, by rule", "secret", overview.secrets, "warn")}
          </div>
        </>
      );
    }}
  </RangePage>
);
