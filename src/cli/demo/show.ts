import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startCollector, type DemoCollector } from "./collector.ts";
import { runStories } from "./demo.ts";
import { reportLines } from "./report.ts";
import { contractsFor, STORIES } from "./stories.ts";

const print = (...lines: string[]): unknown => process.stdout.write(lines.map((line) => `${line}\n`).join(""));

/** Prints every story, and then serves the dashboard until `stopRequested`, unless it is to `exit`. */
export async function showDemo(exit: boolean, stopRequested: Promise<void>): Promise<void> {
  const stopping = new AbortController();
  const stopped = stopRequested.then(() => stopping.abort());
  const folder = mkdtempSync(join(tmpdir(), "spanward-demo-"));
  let collector: DemoCollector | undefined;
  try {
    print("Running a scripted agent against local MCP servers, through the gate and the default pipeline…");
    collector = await startCollector(folder, contractsFor(folder));
    const views = await runStories(folder, collector, stopping.signal);
    print(...views.flatMap((view, index) => reportLines(STORIES[index]!.title, view)));
    if (exit) return;
    const { dashboardUrl, dashboardToken, otlpUrl } = collector;
    const blocked = views.find(({ row }) => row.verdict === "blocked");
    print("", `Dashboard:       ${dashboardUrl}/#/?token=${dashboardToken}`);
    if (blocked) print(`The blocked run: ${dashboardUrl}/#/runs/${blocked.row.traceId}?token=${dashboardToken}`);
    print(`Your own agent:  OTEL_EXPORTER_OTLP_ENDPOINT=${otlpUrl}`, "", "Ctrl-C ends the demo and deletes its data.");
    await stopped;
  } catch (error) {
    if (!stopping.signal.aborted) throw error;
  } finally {
    await collector?.stop();
    rmSync(folder, { recursive: true, force: true });
  }
}
