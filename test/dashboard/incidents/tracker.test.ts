import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { readAttempt } from "../../../src/dashboard/incidents/attempt.ts";
import { IncidentTracker } from "../../../src/dashboard/incidents/tracker.ts";
import { START_MS } from "../../support/builders.ts";
import { eventsOf, runOf } from "../../support/incidents.ts";

const MINUTE = 60_000;
const SETTINGS = { stuckAfterMs: 15 * MINUTE, graceMs: 2 * MINUTE, retentionMs: 600 * MINUTE };

function newTracker() {
  let nowMs = START_MS;
  const tracker = new IncidentTracker([], SETTINGS, () => nowMs);
  const add = (attempts) => attempts.forEach((attempt) => tracker.add(attempt));
  return {
    tracker,
    add,
    run: async (calls, options = {}) => add(await attemptsOf(calls, options)),
    advance: (ms) => ((nowMs += ms), tracker.tick()),
    statuses: () => tracker.list().map(({ status }) => status),
    notices: () => tracker.notices.map(({ event }) => event),
  };
}

const attemptsOf = async (calls, options = {}) => (await eventsOf(runOf(calls, options))).map(readAttempt);

describe("grouping", () => {
  test("five calls on one expired credential are one incident", async () => {
    const { run, tracker, notices } = newTracker();
    await run([
      ["read_inbox", "expired"],
      ["read_inbox", "expired"],
      ["read_drafts", "expired"],
    ]);
    await run(
      [
        ["write_mail", "expired"],
        ["read_inbox", "expired"],
      ],
      { at: 10 },
    );

    expect(notices()).toEqual(["opened"]);
    expect(tracker.list()).toMatchObject([
      {
        agent: "support",
        server: "crm",
        layer: "authorization",
        calls: 5,
        runs: 2,
        retries: 1,
        evidence: { confidence: "high", nextAction: "refresh_token_once", authority: "credential_owner" },
      },
    ]);
  });

  test.each([
    ["agent", "refused", { agent: "billing" }],
    ["server", "refused", { server: "shop" }],
    ["layer", "toolError", {}],
    ["code", "unavailable", {}],
  ])("another %s is another incident", async (_name, ending, options) => {
    const { run, statuses } = newTracker();
    await run([["read_inbox", "refused"]]);
    await run([["read_inbox", ending]], { at: 10, ...options });
    expect(statuses()).toEqual(["open", "open"]);
  });

  test.each(["before", "after"])("calls that left without their agent's span, %s a whole run", async (order) => {
    const { add, run, tracker, notices } = newTracker();
    const [, orphan] = runOf([["read_inbox", "refused"]]);
    const parts = [(await eventsOf(orphan)).map(readAttempt), await attemptsOf([["read_inbox", "refused"]])];
    add((order === "before" ? parts : parts.toReversed()).flat());
    expect(notices()).toEqual(["opened"]);
    expect(tracker.list()).toMatchObject([{ agent: "support", calls: 2 }]);
    await run([["read_inbox", "returns"]], { at: 10 });
    expect(tracker.list()).toMatchObject([{ status: "cleared" }]);
  });

  test("a missing scope names the scope and who can grant it", async () => {
    const { run, tracker } = newTracker();
    await run([["read_payroll", "forbidden"]]);
    expect(tracker.list()[0].evidence).toMatchObject({ authority: "administrator", requiredScope: "payroll:read" });
  });

  test("causes past the limit share an incident", async () => {
    const { add, tracker } = newTracker();
    const [attempt] = await attemptsOf([["read_inbox", "refused"]]);
    add(Array.from({ length: 1100 }, (_, index) => ({ ...attempt, agent: `agent ${index}` })));
    expect(tracker.list()).toHaveLength(1001);
    expect(tracker.list().find(({ agent }) => agent === "_other").calls).toBe(100);

    add([{ ...attempt, agent: "one more", findings: ["loop", "secret_sent"] }]);
    const findings = tracker.list().filter(({ layer }) => layer === "finding");
    expect(findings.map(({ agent, code }) => `${agent} ${code}`)).toEqual(["_other loop", "_other secret_sent"]);
  });
});

describe("what is no incident", () => {
  test.each(["expired", "oldVersion"])("a first %s call that the next one resolves", async (ending) => {
    const { run, advance, notices } = newTracker();
    await run([
      ["write_mail", ending],
      ["write_mail", "returns"],
    ]);
    await run([["write_mail", ending]], { at: 10 });
    await run([["write_mail", "returns"]], { at: 20 });
    advance(60 * MINUTE);
    expect(notices()).toEqual([]);
  });

  test.each(["expired", "oldVersion"])(
    "but a first %s call that nothing resolves opens after the grace",
    async (ending) => {
      const { run, advance, statuses } = newTracker();
      await run([
        ["read_inbox", ending],
        ["read_public", "returns"],
      ]);
      advance(2 * MINUTE - 1);
      expect(statuses()).toEqual([]);
      advance(1);
      expect(statuses()).toEqual(["open"]);
    },
  );

  test("a wait that ends in time, in its own trace or a new one", async () => {
    const { run, advance, notices } = newTracker();
    await run([
      ["write_mail", "waits"],
      ["write_mail", "waits"],
      ["write_mail", "returns"],
    ]);
    await run([["write_mail", "waits"]], { at: 10 });
    advance(14 * MINUTE);
    await run([["write_mail", "returns"]], { at: 800 });
    advance(60 * MINUTE);
    expect(notices()).toEqual([]);
  });

  test("a wait whose end arrived before it", async () => {
    const { run, advance, notices } = newTracker();
    await run([["write_mail", "returns"]], { at: 30 });
    await run([["write_mail", "waits"]]);
    advance(60 * MINUTE);
    expect(notices()).toEqual([]);
  });

  test("but a wait that outlasts stuck_after is one, until every wait has ended", async () => {
    const { run, advance, tracker, notices } = newTracker();
    await run([["write_mail", "waits"]]);
    await run([["write_mail", "waits"]], { at: 10 });
    await run([["read_inbox", "returns"]], { at: 20 });
    advance(16 * MINUTE);
    expect(tracker.list()).toMatchObject([{ status: "open", layer: "waiting", calls: 2 }]);
    await run([["write_mail", "returns"]], { at: 1000 });
    expect(notices()).toEqual(["opened"]);
    await run([["write_mail", "returns"]], { at: 1010 });
    expect(tracker.list()).toMatchObject([{ status: "cleared", clearedBy: { reason: "wait_ended" } }]);
  });
});

describe("clearing", () => {
  test.each([
    ["a reader's result", ["read_a", "refused"], ["read_a", "returns"], {}, "result_seen"],
    ["a verified write", ["write_a", "refused"], ["write_a", "verified"], {}, "verified"],
    ["a verified outcome after an absent one", ["write_a", "absent"], ["write_a", "verified"], {}, "verified"],
    ["a result after a bare failure", ["read_a", "bare"], ["read_a", "returns"], {}, "result_seen"],
    ["the result of a tool that never failed", ["read_a", "refused"], ["read_b", "returns"], {}, undefined],
    ["a write that merely returns", ["write_a", "refused"], ["write_a", "returns"], {}, undefined],
    ["a return of a tool that nobody described", ["other", "refused"], ["other", "returns"], {}, undefined],
    ["a second done after an absent outcome", ["write_a", "absent"], ["write_a", "returns"], {}, undefined],
    ["a reader's result, for a failed write", ["write_a", "refused"], ["read_a", "returns"], {}, undefined],
    ["a failure at a later layer", ["read_a", "refused"], ["read_a", "toolError"], {}, undefined],
    ["another agent's result", ["read_a", "refused"], ["read_a", "returns"], { agent: "billing" }, undefined],
    ["another server's result", ["read_a", "refused"], ["read_a", "returns"], { server: "shop" }, undefined],
    ["an earlier result that arrives late", ["read_a", "refused"], ["read_a", "returns"], { at: -10 }, undefined],
  ])("%s", async (_name, failing, later, options, reason) => {
    const { run, tracker } = newTracker();
    await run([failing]);
    const [incident] = tracker.list();
    await run([later], { at: 10, ...options });
    expect([incident.status, incident.clearedBy?.reason]).toEqual([reason ? "cleared" : "open", reason]);
  });

  test.each([
    ["refused", "cleared"],
    ["expired", "cleared"],
    ["forbidden", "open"],
    ["toolError", "open"],
  ])("of two %s readers, one's result leaves the incident %s", async (ending, status) => {
    const { run, statuses } = newTracker();
    await run([
      ["read_a", ending],
      ["read_b", ending],
      ["read_a", "returns"],
    ]);
    expect(statuses()).toEqual([status]);
  });

  test("a retry that merely returns is activity", async () => {
    const { run, tracker } = newTracker();
    await run([
      ["write_a", "unavailable"],
      ["write_a", "returns"],
    ]);
    expect(tracker.list()).toMatchObject([{ status: "open", activityMs: START_MS + 1000.5 }]);
  });

  test("every tool that failed needs its proof, from after its last failure", async () => {
    const { run, statuses } = newTracker();
    await run([
      ["write_a", "refused"],
      ["write_b", "refused"],
      ["write_a", "verified"],
      ["write_a", "refused"],
    ]);
    await run([["write_b", "verified"]], { at: 10 });
    expect(statuses()).toEqual(["open"]);
    await run([["write_a", "verified"]], { at: 20 });
    expect(statuses()).toEqual(["cleared"]);
  });

  test("a server that was known by its address is recognized by its tool", async () => {
    const { run, statuses } = newTracker();
    await run([["read_a", "refused"]], { server: "127.0.0.1:4501" });
    await run([["read_a", "returns"]], { at: 10, server: "crm" });
    expect(statuses()).toEqual(["cleared"]);
  });

  test("a failure after the clearing opens a new incident", async () => {
    const { run, notices } = newTracker();
    await run([
      ["read_a", "refused"],
      ["read_a", "returns"],
      ["read_a", "refused"],
    ]);
    expect(notices()).toEqual(["opened", "cleared", "opened"]);
  });

  test("a correction takes back the failure that it replaces", async () => {
    const { add, tracker } = newTracker();
    const [failed] = await attemptsOf([["write_a", "absent"]]);
    const [verified] = await attemptsOf([["write_a", "verified"]]);
    add([failed, { ...failed, isCorrection: true }]);
    expect(tracker.list()).toMatchObject([{ status: "open", calls: 1 }]);
    add([{ ...verified, call: failed.call, isCorrection: true }]);
    expect(tracker.list()).toMatchObject([{ status: "cleared", clearedBy: { reason: "corrected" } }]);
  });

  test("a correction of one payment does not make another safe to retry", async () => {
    const { add, tracker } = newTracker();
    const [first] = await attemptsOf([["write_a", "cutOff"]]);
    const [second] = await attemptsOf([["write_a", "cutOff"]], { at: 10 });
    const madeSafe = (one) => ({
      ...one,
      verdict: { ...one.verdict, nextAction: "retry_bounded" },
      isCorrection: true,
    });
    add([first, second, madeSafe(second)]);
    expect(tracker.list()).toMatchObject([{ calls: 2, evidence: { nextAction: "reconcile_before_retry" } }]);

    const alone = newTracker();
    alone.add([first, madeSafe(first)]);
    expect(alone.tracker.list()).toMatchObject([{ calls: 1, evidence: { nextAction: "retry_bounded" } }]);
  });

  test("a wait that a correction ended can be reopened, and other waits still open", async () => {
    const { add, run, advance, tracker, statuses } = newTracker();
    const [waiting] = await attemptsOf([["write_a", "waits"]]);
    const [returned] = await attemptsOf([["write_a", "returns"]]);
    add([waiting]);
    advance(20 * MINUTE);
    add([{ ...returned, call: waiting.call, isCorrection: true }]);
    expect(tracker.reopen(tracker.list()[0].id)).toBe(true);
    await run([["write_a", "waits"]], { agent: "billing" });
    advance(MINUTE);
    expect(statuses()).toEqual(["open", "open"]);
  });

  test("a late part of a trace keeps its agent, so another agent's proof does not clear it", async () => {
    const { add, run, tracker } = newTracker();
    const [root, first, late] = runOf([
      ["read_a", "returns"],
      ["write_a", "absent"],
    ]);
    for (const part of [[root, first], [late]]) add((await eventsOf(part)).map(readAttempt));
    await run([["write_a", "verified"]], { at: 10, agent: "billing" });
    expect(tracker.list()).toMatchObject([{ status: "open", agent: "support", layer: "outcome" }]);
  });

  test("a correction that keeps the cause does not open a dismissed incident again", async () => {
    const { add, tracker, notices } = newTracker();
    const [failed] = await attemptsOf([["write_a", "toolError"]]);
    add([failed]);
    tracker.dismiss(tracker.list()[0].id);
    add([{ ...failed, isCorrection: true }]);
    expect(notices()).toEqual(["opened", "dismissed"]);
  });

  test("in whatever order runs arrive, failures before a result end as one cleared incident", async () => {
    const endings = ["refused", "refused", "refused", "returns"];
    const runs = await Promise.all(endings.map((ending, at) => attemptsOf([["read_a", ending]], { at })));
    fc.assert(
      fc.property(fc.shuffledSubarray(runs.flat(), { minLength: 4 }), (attempts) => {
        const { add, tracker, notices } = newTracker();
        add(attempts);
        expect(notices()).toEqual(["opened", "cleared"]);
        expect(tracker.list()[0].calls).toBe(3);
      }),
      { seed: 7 },
    );
  });

  test("a person can dismiss an incident, and only closed ones expire", async () => {
    const { run, advance, tracker, statuses } = newTracker();
    await run([
      ["other", "refused"],
      ["read_a", "toolError"],
    ]);
    const [{ id }] = tracker.list();
    expect([tracker.dismiss(id), tracker.dismiss(id)]).toEqual([true, false]);
    expect(statuses()).toEqual(["open", "dismissed"]);
    advance(601 * MINUTE);
    expect(statuses()).toEqual(["open"]);
  });
});
