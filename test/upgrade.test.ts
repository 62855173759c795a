// What the first release stored must open, whole, in every later one. See the fixture's README.
import { cpSync, readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "@jest/globals";
import { packageFile } from "../src/base/util/package.ts";
import { total } from "../src/engine/service/queue-commands.ts";
import * as story from "./fixtures/state-0.1.0/story.ts";
import { idsOf, traces } from "./support/builders.ts";
import { serve, spanward } from "./support/cli.ts";
import { askDashboard } from "./support/dashboard.ts";
import { eventually } from "./support/eventually.ts";
import { tempDir } from "./support/files.ts";
import { startSink } from "./support/sink.ts";

const FIXTURE = packageFile("test/fixtures/state-0.1.0");
const { firstPart, laterPart } = story;
const stateDir = tempDir();
let all, sampled, collector, env;

const api = (path) => askDashboard(collector, path);
const command = (...args) => spanward(args, { stateDir, env });

async function delivered(sink, { spanId }) {
  const find = () => sink.spans().find((span) => span.spanId === spanId);
  await eventually(find, `span ${spanId} at the sink`);
  return find();
}
const attributeOf = async (span, key) => (await delivered(all, span)).attributes.get(key);
const eventOf = async (span, name) =>
  Object.fromEntries((await delivered(all, span)).events.find((event) => event.name === name).attributes);

beforeAll(async () => {
  cpSync(`${FIXTURE}/state`, stateDir, { recursive: true });
  [all, sampled] = [await startSink(), await startSink()];
  env = {
    ALL_URL: all.url,
    SAMPLED_URL: sampled.url,
    MAX_WAIT: "2m",
    PRICE_TYPE: "string",
    SPANWARD_VAULT_TOKEN: story.VAULT_TOKEN,
    ...story.clockAt(120),
  };
  collector = await serve(readFileSync(`${FIXTURE}/config.yaml`, "utf8"), { stateDir, env });
});

afterAll(() => Promise.all([all.close(), sampled.close()]));

test("the backlog is delivered", async () => {
  const backlog = [...story.finishedRun, ...Object.values(firstPart), ...story.quietPart];

  // The two traces with no root each have a span for their summary.
  expect(idsOf(await all.waitFor(backlog.length + 2))).toEqual(expect.arrayContaining(idsOf(backlog)));
  expect(await all.waitFor(1, "logs")).toMatchObject([{ traceId: story.FINISHED }]);
});

test("parked spans are delivered once they are retried", async () => {
  const parked = [...story.finishedRun, ...Object.values(firstPart)];

  expect(JSON.parse((await command("queue", "retry", "--json")).stdout).affected).toBe(parked.length + 1);
  expect(idsOf(await sampled.waitFor(parked.length + 1))).toEqual(expect.arrayContaining(idsOf(parked)));
});

test("the dashboard has its runs and incidents", async () => {
  const runs = (await api("runs?show=all")).items;

  expect(runs.map(({ traceId }) => traceId).sort()).toEqual([story.FINISHED, story.LONG, story.QUIET]);
  expect((await api("runs?layer=authorization")).items).toMatchObject([{ traceId: story.FINISHED, verdict: "failed" }]);
  expect(JSON.stringify(await api("incidents"))).toContain("read_payroll");
});

test("the dashboard's runs are indexed anew, so that they are found by time and by call", async () => {
  const query = "runs?from=1&layer=any&tool=read_payroll";
  await eventually(async () => (await api(query)).total > 0, "the run under its new terms");

  expect((await api(query)).items).toMatchObject([{ traceId: story.FINISHED }]);
  expect((await api("runs?layer=authorization&tool=get_weather")).total).toBe(0);
  // The release stored two failed calls: the forbidden one, and the quote that broke its schema.
  expect(await attributeOf(firstPart.quote, "spanward.layer.failed")).toBe("execution");
  const failures = async () => Object.fromEntries((await api("overview?range=all")).failures);
  await eventually(async () => "execution" in (await failures()), "the counts to be made anew");
  expect(await failures()).toEqual({ authorization: 1, execution: 1 });
});

test("the gate's halt and label hold", async () => {
  expect((await api("review")).halts).toMatchObject([{ runId: story.GATED, tool: "reflect" }]);
  expect((await api(`runs/${story.FINISHED}`)).calls[0]).toMatchObject({ tool: "get_weather", label: "wrong" });
});

test("the vault has its payloads, and its audit log is whole", async () => {
  expect((await command("vault", "get", story.FINISHED)).stdout).toContain("overcast");
  expect(await command("vault", "audit")).toMatchObject({ code: 0, stdout: expect.stringContaining("configure") });
});

test("a held span is judged with the rest of its trace", async () => {
  await collector.post(traces(story.heldRoot));

  expect(await attributeOf(story.heldSpans[0], "spanward.call.state")).toBe("unverified");
  expect(await attributeOf(story.heldRoot, "spanward.run.calls")).toBe(1n);
});

test("a later part is judged with the memory of the first", async () => {
  await collector.post(traces(Object.values(laterPart)));

  expect(await attributeOf(laterPart.eligibility, "spanward.calibration.tier")).toBe("block");
  expect(await attributeOf(laterPart.email, "spanward.tool.arguments_valid")).toBe(false);
  expect(await eventOf(laterPart.email, "spanward.flow")).toMatchObject({ source_span_id: firstPart.contact.spanId });
  expect(await eventOf(laterPart.order, "spanward.call")).toMatchObject({
    "spanward.call.supersedes": firstPart.refund.spanId,
    "spanward.call.state": "verified",
  });
  expect(await attributeOf(laterPart.root, "spanward.run.calls")).toBe(7n);
  expect(await attributeOf(laterPart.root, "spanward.run.memory_lost")).not.toBe(true);
});

test("a call that is sent again keeps the verdict that it had", async () => {
  const again = ({ spanId }) => all.spans().filter((span) => span.spanId === spanId)[1]?.attributes;
  await collector.post(traces(firstPart.quote, firstPart.claim));
  await eventually(() => again(firstPart.quote) && again(firstPart.claim));

  // It broke the schema of that time, and fits today's.
  expect(again(firstPart.quote).get("spanward.call.state")).toBe("failed");
  expect(again(firstPart.claim).get("spanward.calibration.tier")).toBe("proceed");
});

test("sampling knows that it dropped a trace's first part", async () => {
  await collector.post(traces(story.quietLaterPart));

  expect((await delivered(sampled, story.quietLaterPart[0])).attributes.get("spanward.sample.incomplete")).toBe(true);
});

test("nothing is left over, and no error was logged", async () => {
  expect(await collector.stop()).toBe(0);
  const { pipelines, destinations } = JSON.parse((await command("queue", "status", "--json")).stdout);

  // The stored counts still include any record that this release has overlooked.
  for (const { accepted, created, routed, dropped } of pipelines)
    expect(routed + total(dropped)).toBe(accepted + created);
  expect(destinations.length).toBeGreaterThan(2);
  for (const { queued, delivered } of destinations) expect(delivered).toBe(queued);
  expect(collector.logLines().filter(({ level, msg }) => level === "error" || /undelivered/.test(msg))).toEqual([]);
});
