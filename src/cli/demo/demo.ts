import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Span } from "../../base/model/span.ts";
import { encodeProto } from "../../base/otlp/codec.ts";
import { UserError } from "../../base/util/errors.ts";
import type { RunView } from "../../dashboard/views/views.ts";
import { MEDIA_TYPES } from "../../platform/net/otlp.ts";
import { play } from "./agent.ts";
import type { DemoCollector } from "./collector.ts";
import { Connections } from "./connections.ts";
import { contractsFor, STORIES } from "./stories.ts";

const POLL_MS = 100;
const MAX_POLLS = 600;

/** Plays every story through the gates, and returns the agent's spans of each. The gates have sent theirs by then. */
async function playAll(folder: string, otlpUrl: string, abort: AbortSignal): Promise<Span[][]> {
  const gateConfig = join(folder, "gate.yaml");
  writeFileSync(gateConfig, JSON.stringify({ tools: contractsFor(folder), gate: { export: { endpoint: otlpUrl } } }));
  const connections = new Connections(folder, gateConfig, abort);
  const opening = Object.entries({
    claims: connections.overStdio("claims"),
    billing: connections.overStdio("billing"),
    crm: connections.overStdio("crm"),
    shop: connections.overStdio("shop"),
    office: connections.overHttp("office"),
    weather: connections.overHttp("weather", { crashes: true }),
  }).map(async ([name, connection]) => [name, await connection] as const);
  try {
    const servers = new Map(await Promise.all(opening));
    const runs: Span[][] = [];
    for (const story of STORIES) runs.push(await play(story, servers));
    return runs;
  } finally {
    // One that is still starting would start its gate after the others were closed.
    await Promise.allSettled(opening);
    await connections.close();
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
export async function runStories(
  folder: string,
  { otlpUrl, dashboardUrl }: DemoCollector,
  abort: AbortSignal,
): Promise<RunView[]> {
  const runs = await playAll(folder, otlpUrl, abort);
  const body = encodeProto({ signal: "traces", items: runs.flat() });
  const response = await fetch(`${otlpUrl}/v1/traces`, {
    method: "POST",
    headers: { "content-type": MEDIA_TYPES.proto },
    body,
  });
  if (!response.ok) throw new UserError(`the demo's collector refused its spans (${response.status})`);
  return Promise.all(runs.map(([root]) => judged(dashboardUrl, root!.traceId, abort)));
}
