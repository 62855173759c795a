import { NO_SERVER, type ToolSummary, type ToolsView, type ToolView } from "../../views/types.ts";
import { count, duration, plural, share } from "../lib/format.ts";
import { linkTo, parametersOf, type Parameters, type Route } from "../lib/router.ts";
import { Snippet } from "../parts/actions.tsx";
import { Bars } from "../parts/charts.tsx";
import { SearchForm, TextField } from "../parts/forms.tsx";
import { Badge, Card, Heading, Loaded, Note, Pager, Sub, Table, Time } from "../parts/layout.tsx";

const pathOf = ({ server, name }: ToolSummary): string =>
  `tools/${encodeURIComponent(server)}/${encodeURIComponent(name)}`;
const runsOf = ({ server, name }: ToolSummary, filters: Parameters = {}): string =>
  linkTo("runs", { tool: name, server: server === NO_SERVER ? undefined : server, ...filters });

const latencyOf = ({ health: { medianMs, p95Ms = 0 } }: ToolSummary): string =>
  medianMs === undefined ? "–" : `${duration(medianMs)}, p95 ${duration(p95Ms)}`;
const learningOf = ({ learned, runs }: ToolSummary): string =>
  `${learned ? "Learned from" : "Still learning, after"} ${plural(runs, "run")}`;

const COLUMNS = {
  Tool: (tool: ToolSummary) => (
    <>
      <a href={linkTo(pathOf(tool))}>
        <strong>{tool.name}</strong>
      </a>
      {tool.server !== NO_SERVER && <Sub>{tool.server}</Sub>}
    </>
  ),
  Calls: (tool: ToolSummary) => <a href={runsOf(tool)}>{count(tool.health.calls)}</a>,
  Failed: (tool: ToolSummary) => <a href={runsOf(tool, { layer: "any" })}>{share(tool.health.errorRate ?? 0, 1)}</a>,
  Latency: latencyOf,
  Profile: learningOf,
};

export const ToolsPage = ({ route }: { route: Route }) => (
  <>
    <Heading title="Tools" lead="What each tool's traffic has shown. Those that fail most come first." />
    <SearchForm route={route} values={parametersOf(route.query)}>
      <TextField label="Tool or server" name="q" />
    </SearchForm>
    <Loaded<ToolsView> path={`tools?${route.query}`}>
      {({ items, total, next, whyNone }) => (
        <Card title={plural(total, "tool")}>
          <Table
            rows={items}
            keyOf={pathOf}
            columns={COLUMNS}
            empty={`${route.query.has("q") ? "No tool matches. " : ""}${whyNone}`}
          />
          <Pager route={route} next={next} />
        </Card>
      )}
    </Loaded>
  </>
);

/** JSON's lists and strings are YAML too, and keep any name as it is. */
const contractText = ({ name, contract }: ToolView): string =>
  [
    "tools:",
    `  ${JSON.stringify(name)}:`,
    ...Object.entries(contract).map(([key, value]) => `    ${key}: ${JSON.stringify(value)}`),
  ].join("\n");

function Contract({ tool }: { tool: ToolView }) {
  if (Object.keys(tool.contract).length === 0) {
    return (
      <Note>
        {tool.learned ? "Its results have nothing in common to write down." : "It comes after about 20 runs."}
      </Note>
    );
  }
  return (
    <>
      <Note>What is learned can only ask for review. As a contract in your config it can block, so read it first.</Note>
      <Snippet text={contractText(tool)} />
      <ul class="sub">{Object.values(tool.evidence).flatMap((lines) => lines.map((line) => <li>{line}</li>))}</ul>
    </>
  );
}

function Learned({ tool: { fields, movingFields, agreements } }: { tool: ToolView }) {
  const sameFacts = (path: string): string[] =>
    agreements
      .filter(({ field, sameFact }) => sameFact && path.endsWith(field))
      .map(({ other }) => `the same fact as ${other.field} of ${other.name}`);
  return (
    <Table
      rows={fields}
      keyOf={({ path }) => path}
      empty="No field has come in enough runs."
      columns={{
        Field: ({ path }) => <code>{path}</code>,
        Type: ({ types }) => types.join(" or "),
        Runs: ({ runs }) => count(runs),
        Known: ({ path, always }) =>
          [always && "always there", movingFields.includes(path) && "moves by itself", ...sameFacts(path)]
            .filter(Boolean)
            .join("; ") || "–",
      }}
    />
  );
}

function Tool({ tool }: { tool: ToolView }) {
  const { name, server, health, failures, changes } = tool;
  const facts = [
    server !== NO_SERVER && server,
    plural(health.calls, "call"),
    `${share(health.errorRate ?? 0, 1)} failed`,
    latencyOf(tool),
    learningOf(tool),
  ];
  return (
    <>
      <Heading title={name} lead={facts.filter(Boolean).join(" · ")}>
        <a class="button" href={runsOf(tool)}>
          Its runs
        </a>
      </Heading>
      <div class="columns">
        <Card title="Runs in which it failed, by reason">
          <Bars rows={failures} tone="bad" link={(reason) => runsOf(tool, { reason })} empty="None is stored." />
        </Card>
        <Card title="Changes">
          {changes.length === 0 && <Note>No change of its results or its definition is on record.</Note>}
          {changes.map(({ id, status, title, firstSeenMs }) => (
            <p>
              <Badge of={status} /> <a href={linkTo("incidents", { q: id })}>{title}</a>, first seen{" "}
              <Time at={firstSeenMs} />
            </p>
          ))}
        </Card>
      </div>
      <Card title="Suggested contract">
        <Contract tool={tool} />
      </Card>
      <Card title="Fields of its results">
        <Learned tool={tool} />
      </Card>
    </>
  );
}

export const ToolPage = ({ route }: { route: Route }) => (
  <Loaded<ToolView> path={`tools/${route.ids.join("/")}`}>{(tool) => <Tool tool={tool} />}</Loaded>
);
