import { describe, expect, test } from "@jest/globals";
import fc from "fast-check";
import { newProfiles } from "../../../processors/calibrate/profiles.ts";
import { toolKey } from "../../../src/calls/profile/profile.ts";
import { suggestionsFor } from "../../../src/calls/profile/suggestion.ts";
import { calibration } from "../../support/calibration.ts";
import { TEST_KEY } from "../../support/pipeline.ts";

/** Runs that follow one another, a second apart unless `gapMs` says otherwise. */
function traffic({ gapMs = 1000, tools = {} } = {}) {
  const profiles = newProfiles(TEST_KEY);
  const { calibrate, startRun } = calibration({ profiles, tools });
  let runs = 0;
  const run = (...calls) => {
    const atMs = runs++ * gapMs;
    startRun();
    return calls.map((call, turn) => calibrate({ startMs: atMs + 2 * turn, ...call }));
  };
  /** The last verdict of each run. */
  const repeat = (count, callsOf) => Array.from({ length: count }, () => run(...[callsOf(runs)].flat()).at(-1));
  return { profiles, run, repeat, profile: (name, server = "") => profiles.get(toolKey(server, name)) };
}

const user = (n) => ({ user_id: `u-${n}`, email: `${n}@example.com`, plan: "pro", seats: n });
const getUser = (result, more = {}) => ({ name: "get_user", result, ...more });
const whole = (n) => getUser(user(n));
const halved = (n) => getUser({ user_id: `u-${n}`, seats: n });
const tiersOf = (verdicts) => [...new Set(verdicts.map(({ tier }) => tier))];

function trained(callsOf = whole, options = {}) {
  const trail = traffic(options);
  trail.repeat(20, callsOf);
  return trail;
}

describe("a tool's shape", () => {
  test("is used after 20 runs, and until then the verdict says how many were seen", () => {
    const { repeat, run } = traffic();

    expect(repeat(20, whole).map(({ runsSeen, completeness }) => completeness ?? runsSeen)).toEqual([
      ...Array(20).keys(),
    ]);
    expect(run(whole(1))[0]).toMatchObject({ tier: "proceed", basis: "learned", completeness: 1, runsSeen: undefined });
  });

  test("counts a run once, however many calls it has", () => {
    const { run } = traffic();
    run(...Array.from({ length: 50 }, (_, n) => whole(n)));

    expect(run(halved(1))[0]).toMatchObject({ tier: "proceed", runsSeen: 1 });
  });

  test.each([
    ["half of its fields", halved(1).result, 0.5, ["email", "plan"]],
    ["a value", { ...user(1), email: null, plan: null }, 0.5, ["email", "plan"]],
    ["everything", {}, 0, Object.keys(user(1))],
    ["its end", '{"user_id": "u-1", "ema', 0, Object.keys(user(1))],
    ["all but its id and a zero", { user_id: "u-1", total: 0 }, 0.25, ["email", "plan", "seats"]],
    ["data, for a word that starts with no", "Notice: back soon", 0, Object.keys(user(1))],
    ["data, for want of something else", "No access to the database", 0, Object.keys(user(1))],
    ["data", "Please sign in to continue.", 0, Object.keys(user(1))],
  ])("doubts a result that lacks %s, and never blocks it", (_name, result, completeness, missingFields) => {
    expect(trained().run(getUser(result))[0]).toMatchObject({
      tier: "review",
      basis: "learned",
      completeness,
      missingFields,
    });
  });

  test.each([
    ["a list", (record) => [record, record], ["email", "plan"]],
    ["a wrapper", (record) => ({ total: 1, data: { rows: [record] } }), ["data.rows[].email", "data.rows[].plan"]],
    ["a map keyed by ids", (record) => ({ users: { [record.user_id]: record } }), ["users[].email", "users[].plan"]],
  ])("is followed through %s", (_name, wrap, missingFields) => {
    const { run } = trained((n) => getUser(wrap(user(n))));

    expect(run(getUser(wrap(user(99))))[0].completeness).toBe(1);
    expect(run(getUser(wrap(halved(99).result)))[0]).toMatchObject({ tier: "review", missingFields });
  });

  test.each([
    ["an empty list", getUser([])],
    ["an empty answer", getUser({ users: [], total: 0 })],
    ["an empty answer in words", getUser("No users were found.")],
    ["an empty answer in other words", getUser("There are no active users in this group.")],
    ["an empty list that was left out", getUser({ resultSizeEstimate: 0 })],
    ["an empty list written as null", getUser({ users: null, total: 0 })],
    ["a list of such records", getUser([user(1), user(2)])],
    ["the fields that were asked for", getUser({ plan: "pro" }, { arguments: { fields: ["plan"] } })],
    ["another file", getUser("plain words", { arguments: { filePath: "b.txt" } })],
    ["another query", getUser([{ total: 3 }], { arguments: { query: "SELECT count(*) AS total FROM users" } })],
    ["more fields", getUser({ ...user(1), nickname: "al" })],
    ["another order", getUser(Object.fromEntries(Object.entries(user(1)).reverse()))],
    ["the same name on another server", getUser({ title: "x" }, { server: "wiki" })],
  ])("does not doubt %s", (_name, call) => {
    expect(trained().run(call)[0].tier).toBe("proceed");
  });

  test("never doubts parts that come and go, in any mix", () => {
    const parts = fc.array(fc.subarray(["a", "b", "c", "d", "e"]), { minLength: 60, maxLength: 60 });
    fc.assert(
      fc.property(parts, (drawn) => {
        const callOf = (n) => getUser({ user_id: n, ...Object.fromEntries(drawn[n].map((part) => [part, n])) });

        expect(tiersOf(traffic().repeat(60, (n) => (n === 0 ? getUser({ user_id: 0 }) : callOf(n))))).toEqual([
          "proceed",
        ]);
      }),
      { seed: 7, numRuns: 20 },
    );
  });

  test("takes one item for a list of one", () => {
    const records = trained((n) => getUser([user(n), user(n + 1)]));

    expect(records.run(whole(1))[0]).toMatchObject({ tier: "proceed", completeness: 1 });
    expect(records.run(halved(1))[0].tier).toBe("review");
    expect(records.run(getUser("Please sign in."))[0].tier).toBe("review");
    expect(trained(() => getUser(["ada", "bo"])).run(getUser("ada"))[0].tier).toBe("proceed");
  });

  test.each([
    ["nextPageToken", "proceed"],
    ["next", "proceed"],
    ["next_payment", "review"],
  ])("without %s, which every earlier page had, is %s", (field, tier) => {
    const { run } = trained((n) => getUser({ rows: [n], [field]: "more" }));

    expect(run(getUser({ rows: [1], [field]: null }))[0].tier).toBe(tier);
  });

  test.each([
    ["a new argument", {}, { kurz: true }],
    ["an argument left out", { verbose: true }, {}],
    ["another flag", { verbose: true }, { verbose: false }],
    ["another keyword", { view: "full" }, { view: "basic" }],
    ["another list", { parts: ["contact", "billing"] }, { parts: ["usage"] }],
  ])("is neither expected of a call with %s, nor spoiled by it", (_name, usual, other) => {
    const { run, repeat } = trained((n) => ({ ...whole(n), arguments: usual }));
    const verdicts = repeat(60, (n) => ({ ...halved(n), arguments: other }));

    expect(verdicts.filter((one) => one.tier !== "proceed" || one.completeness || one.change)).toEqual([]);
    expect(run({ ...halved(1), arguments: usual })[0].tier).toBe("review");
  });

  test.each([
    ["id", () => ({ login: "ada" }), { login: "bo" }],
    ["text", () => ({ city: "Bonn" }), { city: "Lyon" }],
    ["word, where they always vary", (n) => ({ word: "a".repeat(n + 1) }), { word: "b" }],
  ])("is expected of a call with another %s", (_name, usual, other) => {
    const { run } = trained((n) => ({ ...whole(n), arguments: usual(n) }));

    expect(run({ ...halved(1), arguments: other })[0].tier).toBe("review");
  });

  test("goes by the order of keys only where the tool keeps to one", () => {
    const of = (names) => getUser(Object.fromEntries([...names].map((name) => [name, 1])));
    const tierAfter = (...kinds) => {
      const { repeat, run } = traffic();
      repeat(60, (n) => of(kinds[n % kinds.length]));
      return run(of("abc"))[0].tier;
    };

    expect(tierAfter("abcdef", "acb")).toBe("review");
    expect(tierAfter("abcdef", "acb", "cab")).toBe("proceed");
  });

  test("is still expected of a search for words", () => {
    const { run } = trained((n) => ({ ...whole(n), arguments: { query: `user ${n}` } }));

    expect(run({ ...halved(1), arguments: { query: "selected users" } })[0].tier).toBe("review");
  });

  test("takes a key that the call asked for as data", () => {
    const rates = (of) => ({ name: "get_rates", arguments: { of: [of] }, result: { [of]: 1.1 } });

    expect(trained(() => rates("usd")).run(rates("chf"))[0].tier).toBe("proceed");
  });

  test("still has a field that an argument happens to name", () => {
    const { run } = trained((n) => getUser({ plan: "pro", seats: n }, { arguments: { word: "a".repeat(n + 1) } }));

    expect(run(getUser({ plan: "pro", seats: 1 }, { arguments: { word: "plan" } }))[0].completeness).toBe(1);
  });

  test("knows each of several kinds of result, and what is left of one", () => {
    const person = { kind: "person", first: "a", last: "b", born: 1 };
    const firm = { kind: "firm", trade: "c", staff: 2, founded: 3 };
    const { repeat, run } = traffic();

    expect(tiersOf(repeat(60, (n) => getUser(n % 2 ? person : firm)))).toEqual(["proceed"]);
    expect(run(getUser({ kind: "firm", trade: "c" }))[0]).toMatchObject({
      tier: "review",
      missingFields: ["staff", "founded"],
    });
  });

  test("gives way to a contract's fields", () => {
    const { run } = trained(whole, { tools: { get_user: { fields: ["seats"] } } });

    expect(run(halved(1))[0]).toMatchObject({ tier: "proceed", basis: "declared", completeness: 1 });
  });

  test("is each server's own", () => {
    const { run } = trained((n) => [getUser(user(n), { server: "crm" }), getUser({ title: "x" }, { server: "wiki" })]);

    expect(run(getUser({ title: "x" }, { server: "crm" }))[0].tier).toBe("review");
    expect(run(getUser({ title: "x" }, { server: "wiki" }))[0].tier).toBe("proceed");
  });
});

describe("a change", () => {
  const changesIn = (verdicts) => verdicts.filter(({ change }) => change);

  test.each([
    ["20 runs over ten minutes", 60_000, 20],
    ["50 runs, however fast", 1000, 50],
  ])("has lasted after %s: it is reported once, with its start, and then accepted", (_name, gapMs, runs) => {
    const verdicts = trained(whole, { gapMs }).repeat(80, halved);

    expect(verdicts.filter(({ tier }) => tier === "review")).toHaveLength(runs);
    expect(changesIn(verdicts)).toMatchObject([
      { change: "fields_dropped", changeFields: ["email", "plan"], changeSince: new Date(20 * gapMs).toISOString() },
    ]);
    expect(verdicts.at(-1)).toMatchObject({ tier: "proceed", completeness: 1 });
  });

  test("is reported even where it is too small to doubt a result", () => {
    const verdicts = trained().repeat(60, (n) => getUser({ ...user(n), plan: null }));

    expect(tiersOf(verdicts)).toEqual(["proceed"]);
    expect(changesIn(verdicts)).toMatchObject([{ changeFields: ["plan"] }]);
  });

  test("to text, or in a steady share of the runs, lasts too", () => {
    expect(changesIn(trained().repeat(60, () => getUser("Ada is on pro.")))).toMatchObject([{ change: "text_result" }]);
    const verdicts = trained().repeat(260, (n) => (n % 2 ? halved(n) : whole(n)));

    expect(changesIn(verdicts)).toHaveLength(1);
    expect(tiersOf(verdicts.slice(-50))).toEqual(["proceed"]);
  });

  test("is not made by bursts of bad results, nor by one long run of them", () => {
    const { repeat, run } = trained();
    const bad = run(...Array.from({ length: 300 }, (_, n) => halved(n)));
    for (let burst = 0; burst < 4; burst++) {
      bad.push(...repeat(40, halved));
      repeat(170, whole);
    }

    expect(tiersOf(bad)).toEqual(["review"]);
    expect(changesIn(bad)).toEqual([]);
  });

  test("that was accepted is undone when the fields come back", () => {
    const { repeat, run } = trained();
    repeat(60, halved);
    repeat(20, whole);

    expect(run(halved(1))[0].tier).toBe("review");
  });

  test.each([
    ["input_schema", (version) => ({ inputSchema: { type: "object", title: version } })],
    ["description", (version) => ({ description: version })],
  ])("of the %s is reported once, even while old and new alternate", (change, definitionOf) => {
    const verdicts = traffic().repeat(6, (n) => getUser(user(n), { definition: definitionOf(n % 2 ? "new" : "old") }));

    expect(verdicts.map((verdict) => verdict.change)).toEqual([undefined, change, ...Array(4).fill(undefined)]);
  });

  test("of a description that is new in every run is one change, and does not hide one of the schema", () => {
    const { run } = traffic();
    const verdicts = Array.from({ length: 80 }, (_, n) => {
      const definition = { description: `It is ${n} o'clock.`, inputSchema: { title: n < 70 ? "old" : "new" } };
      return run(getUser(user(n), { definition }), getUser(user(n), { definition }));
    });

    expect(changesIn(verdicts.flat()).map(({ change }) => change)).toEqual(["description", "input_schema"]);
  });
});

describe("two tools", () => {
  const read = (name, n, fields, key = "account_id") => ({ name, arguments: { [key]: `a-${n}` }, result: fields });
  const both = (first, second) => (n) => [read("get_account", n, first(n)), read("get_billing", n, second(n), "konto")];
  const agreeing = both(
    (n) => ({ level: `tier${n % 3}` }),
    (n) => ({ tarif: `tier${n % 3}` }),
  );
  const differing = both(
    () => ({ level: "gold" }),
    () => ({ tarif: "iron" }),
  );

  test("that always agreed contradict each other when they differ, under any names and in either order", () => {
    const { run } = trained(agreeing);

    expect(run(...differing(1))[1]).toMatchObject({
      tier: "review",
      basis: "learned",
      conflictFields: ["tarif"],
      conflictOtherFields: ["level"],
    });
    expect(run(...differing(1).reverse())[1].conflictFields).toEqual(["level"]);
    expect(run(differing(1)[0], differing(2)[1])[1].tier).toBe("proceed");
    expect(run(differing(1)[0], { name: "upgrade", arguments: { id: "a-1" } }, differing(1)[1])[2].tier).toBe(
      "proceed",
    );
  });

  test("need 20 runs", () => {
    const { repeat, run } = traffic();
    repeat(19, agreeing);

    expect(run(...differing(1))[1].tier).toBe("proceed");
  });

  test("do not agree just because two flags were always false", () => {
    const { run } = trained(
      both(
        () => ({ locked: false }),
        () => ({ overdue: false }),
      ),
    );

    expect(
      run(
        ...both(
          () => ({ locked: true }),
          () => ({ overdue: false }),
        )(1),
      )[1].tier,
    ).toBe("proceed");
  });

  test("that stop agreeing for good are one change", () => {
    const verdicts = trained(agreeing).repeat(70, differing);

    expect(verdicts.filter(({ change }) => change)).toMatchObject([
      { change: "stopped_agreeing", changeFields: ["tarif"] },
    ]);
    expect(verdicts.at(-1).tier).toBe("proceed");
  });

  test("that differ in ordinary runs silence the guess, and their contract excuses the field", () => {
    const { repeat, profile } = traffic();
    const callsOf = (n) =>
      ["Bonn", n % 2 ? "Bonn" : "Lyon"].map((city, at) => read(`get_${at}`, n, { city, plan: "pro" }));
    const verdicts = repeat(60, callsOf);

    expect(verdicts[0]).toMatchObject({ tier: "review", basis: "inferred" });
    expect(tiersOf(verdicts.slice(20))).toEqual(["proceed"]);
    expect(suggestionsFor(profile("get_0"))).toMatchObject([
      { key: "entity", value: ["account_id"] },
      { key: "fields", value: ["city", "plan"] },
      { key: "may_change", value: ["city"] },
    ]);
  });

  test.each(["get_offer", "frobnicate"])(
    "stay compared by their contracts after one contradiction with %s",
    (other) => {
      const on = (name, n, fields) => ({
        name,
        arguments: { flight_id: `f-${n}`, date: "2026-05-01" },
        result: fields,
      });
      const { repeat, profile } = traffic();
      repeat(22, (n) => [
        on("get_fare", n, { fare_class: "saver", ...(n === 3 && { gate: "a" }) }),
        on(other, n, { fare_class: n === 3 ? "flex" : "saver", ...(n === 3 && { gate: "b" }) }),
      ]);

      for (const name of ["get_fare", other]) {
        const [entity, ...rest] = suggestionsFor(profile(name));
        expect(entity).toMatchObject({ key: "entity", value: ["flight_id", "date"] });
        expect(entity.evidence.join()).toMatch(/fare_class: differed from \w+ in 1 of 22 runs/);
        expect(rest.map(({ key }) => key)).toEqual(["fields"]);
      }
    },
  );

  test("get a contract that keeps dates apart, and that does not take an unknown writer for a reader", () => {
    const on = (name, n, fields) => ({ name, arguments: { flight_id: `f-${n}`, date: "2026-05-01" }, result: fields });
    const { profile } = trained((n) => [
      on("get_fare", n, { fare: n, status: "open" }),
      on("get_offer", n, { fare: n }),
      on("frobnicate", n, { status: "held" }),
    ]);

    expect(suggestionsFor(profile("get_fare"))).toMatchObject([
      { key: "entity", value: ["flight_id", "date"] },
      { key: "fields" },
    ]);
    expect(suggestionsFor(profile("frobnicate"))[0]).toMatchObject({ key: "read_only", value: false });
  });

  test("do not conflict on a field that was seen to move by itself", () => {
    const { repeat, run } = traffic();
    const poll = (n, queue_depth, name = "get_queue") => read(name, n, { queue_depth });
    expect(run(poll(0, 1), poll(0, 2, "get_stats"))[1].tier).toBe("review");
    repeat(5, (n) => [poll(n, 1), poll(n, 2)]);

    expect(run(poll(0, 1), poll(0, 2, "get_stats"))[1]).toMatchObject({ tier: "proceed", contradiction: undefined });
  });

  test.each([
    ["changes later reads is a writer", "held", "proceed"],
    ["never does is a reader", "open", "review"],
  ])("a tool with no known verb that %s", (_name, after, tier) => {
    const state = (n, account_state, name = "get_account") => read(name, n, { account_state });
    const between = (n) => read("frobnicate", n, "ok");
    const { run } = trained((n) => [state(n, "open"), between(n), state(n, after)]);

    expect(run(state(1, "open"), between(1), state(1, "held", "get_billing"))[2].tier).toBe(tier);
    expect(run(state(1, "open"), state(1, "held", "frobnicate"))[1].tier).toBe(tier);
  });
});

describe("a profile", () => {
  test("holds no value, and no key that may be data", () => {
    const { repeat, profiles } = traffic();
    const result = (n) => ({
      account_id: `canary-${n}`,
      owner: "canary",
      "canary@example.com": "canary",
      Canary: { plan: "canary" },
      canary_48213: { plan: "canary", "canary key": 7734001 },
      members: { canary: { login: "canary", role: "canary" } },
      price: 7734002,
      "canary.smith@example.com": [{ seat_id: "s-1", row_label: "a" }],
      owners: [{ "canary@example.no": "yes", seat_class: "a" }],
    });
    const more = (n) => ({
      arguments: { account_id: `canary-${n}`, view: "canary", "canary key": 1 },
      definition: { description: "canary" },
    });
    repeat(30, (n) => ["get_a", "get_a", "get_b"].map((name) => ({ name, result: result(n), ...more(n) })));
    repeat(3, () =>
      ["get_c", "get_d"].map((name) => ({ name, arguments: { "canary key": 1 }, result: { plan: "a" } })),
    );
    const held = JSON.stringify(profiles.all());

    expect(held).toContain("members.*.role");
    expect(held).not.toMatch(/canary|7734/i);
  });

  test("stays bounded under keys that never repeat, and still learns the real ones", () => {
    const { repeat, run, profile } = traffic();
    const word = (n) => n.toString(26).replace(/\d/g, (digit) => "qrstuvwxyz"[digit]);
    const junk = (n) => Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`key_${word(n * 300 + at)}`, 1]));
    repeat(40, (n) => getUser({ ...user(n), extra: junk(n) }));

    expect(JSON.stringify(profile("get_user")).length).toBeLessThan(40_000);
    expect(run(getUser({ seats: 1, extra: {} }))[0].tier).toBe("review");
  });

  test("is one of at most 10,000", () => {
    const profiles = newProfiles(TEST_KEY);
    for (let n = 0; n < 10_500; n++) profiles.get(toolKey("server", `tool_${n}`));

    expect(profiles.all()).toHaveLength(10_000);
  });

  test("forgets a field that has not come for 1,000 runs", () => {
    const { repeat, profile } = traffic();
    repeat(1010, (n) => getUser(n < 5 ? { seats: n, beta: true } : { seats: n }));

    expect(profile("get_user").shape.fields.map(({ path }) => path)).toEqual(["seats"]);
  });
});
