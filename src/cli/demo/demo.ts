import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Span } from "../../base/model/span.ts";
import { encodeProto } from "../../base/otlp/codec.ts";
import { UserError } from "../../base/util/errors.ts";
import type { RunView } from "../../dashboard/views/types.ts";
import { MEDIA_TYPES } from "../../platform/net/otlp.ts";
import { print } from "../output/terminal.ts";
import { play } from "./agent.ts";
import { Processes } from "./clients.ts";
import { startCollector, type DemoCollector } from "./collector.ts";
import { reportLines } from "./report.ts";
import { contractsFor, STORIES } from "./stories.ts";

const POLL_MS = 100;
const MAX_POLLS = 600;

/** Plays every story through the gates, and returns the agent's spans of each. The gates have sent theirs by then. */
async function playAll(folder: string, otlpUrl: string, abort: AbortSignal): Promise<Span[][]> {
  const gateConfig = join(folder, "gate.yaml");
  writeFileSync(gateConfig, JSON.stringify({ tools: contractsFor(folder), gate: { export: { endpoint: otlpUrl } } }));
  const processes = new Processes(folder, gateConfig, abort);
  const opening = Object.entries({
    claims: processes.overStdio("claims"),
    billing: processes.overStdio("billing"),
    crm: processes.overStdio("crm"),
    shop: processes.overStdio("shop"),
    office: processes.overHttp("office"),
    weather: processes.overHttp("weather", { crashes: true }),
  }).map(async ([name, client]) => [name, await client] as const);
  try {
    const servers = new Map(await Promise.all(opening));
    const runs: Span[][] = [];
    for (const story of STORIES) runs.push(await play(story, servers));
    return runs;
  } finally {
    // One that is still starting would start its gate after the others were closed.
    await Promise.allSettled(opening);
    await processes.close();
  }
}

async function judged(dashboardUrl: string, traceId: string, signal: AbortSignal): Promise<RunView> {
  for (let poll = 0; poll < MAX_POLLS; poll++) {
    const view = (await (await fetch(`${dashboardUrl}/api/runs/${traceId}`)).json()) as Partial<RunView>;
    if (view.row?.verdict) return view as RunView;
    await sleep(POLL_MS, undefined, { signal });
  }
  throw new UserError("a run of the demo did not reach the dashboard");
}

/** Returns each story's run as the dashboard shows it. */
async function runStories(
  folder: string,
  { otlpUrl, dashboardUrl }: DemoCollector,
  abort: AbortSignal,
): Promise<RunView[]> {
  const runs = await playAll(folder, otlpUrl, abort);
  const body = encodeProto({ signal: "traces", items: runs.flat() });
  const headers = { "content-type": MEDIA_TYPES.proto };
  const response = await fetch(`${otlpUrl}/v1/traces`, { method: "POST", headers, body });
  if (!response.ok) throw new UserError(`the demo's collector refused its spans (${response.status})`);
  return Promise.all(runs.map(([root]) => judged(dashboardUrl, root!.traceId, abort)));
}

/** Prints every story, and then serves the dashboard until `stopRequested`, unless it is to `exit`. */
export async function showDemo(exit: boolean, stopRequested: Promise<void>): Promise<void> {
  const stopping = new AbortController();
  const stopped = stopRequested.then(() => stopping.abort());
  const folder = mkdtempSync(join(tmpdir(), "spanward-demo-"));
  let collector: DemoCollector | undefined;
  try {
    print(["Running a scripted agent against local MCP servers, through the gate and the default pipeline…"]);
    collector = await startCollector(folder, contractsFor(folder));
    const views = await runStories(folder, collector, stopping.signal);
    print(views.flatMap((view, index) => reportLines(STORIES[index]!.title, view)));
    if (exit) return;
    const { dashboardUrl, dashboardToken, otlpUrl } = collector;
    const blocked = views.find(({ row }) => row.verdict === "blocked");
    print(["", `Dashboard:       ${dashboardUrl}/#/?token=${dashboardToken}`]);
    if (blocked) print([`The blocked run: ${dashboardUrl}/#/runs/${blocked.row.traceId}?token=${dashboardToken}`]);
    print([
      `Your own agent:  OTEL_EXPORTER_OTLP_ENDPOINT=${otlpUrl}`,
      "",
      "Ctrl-C ends the demo and deletes its data.",
    ]);
    await stopped;
  } catch (error) {
    if (!stopping.signal.aborted) throw error;
  } finally {
    await collector?.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}
