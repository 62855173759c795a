import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { runCommand } from "../support/command.ts";
import { tempDir } from "../support/files.ts";
import { openWire, ruleIn } from "../support/gate/wire.ts";

describe("a database that is damaged at start", () => {
  const config = {
    tools: { find: { read_only: true }, send: { outbound: true } },
    gate: { refuse_when: "contract.outbound && size(flows) > 0", remember: "1h", halt_for: "2h" },
  };
  async function afterDamage(database) {
    const first = await openWire(config);
    await first.close();
    const file = readdirSync(first.dir, { recursive: true }).find((name) =>
      name.endsWith(join(database, "data-1.mdb")),
    );
    writeFileSync(join(first.dir, file), "");
    await (await openWire(config, first)).close();
    // This gate finds only the sound file that the last one began.
    return openWire(config, first);
  }

  test.each([
    ["calls", "refuse_when_1", 1],
    ["halts", "state_failed", 2],
  ])("fails closed for as long as its %s would have counted", async (database, rule, hours) => {
    const wire = await afterDamage(database);
    wire.time.ms += hours * 3_600_000 - 1000;
    const answer = await wire.call("send");
    expect([ruleIn(answer), ruleIn(await wire.call("find"))]).toEqual([rule, undefined]);
    expect(answer.result.content[0].text).toMatch(/was damaged.*release --all/);
    wire.time.ms += 2000;
    expect(ruleIn(await wire.call("send"))).toBeUndefined();
  });

  test("is shown by `status` until a person accepts the loss", async () => {
    const dir = tempDir();
    const run = async (...words) => (await runCommand(["gate", ...words, "--state-dir", dir])).stdout;
    await run("status");
    const file = readdirSync(dir, { recursive: true }).find((name) => name.endsWith(join("halts", "data-1.mdb")));
    writeFileSync(join(dir, file), "");
    expect(await run("status")).toContain("lost to damage");
    expect(await run("release", "--all")).toBe("Accepted the loss of earlier halts.\n");
    expect(await run("status")).toBe(`No run is halted in ${dir}.\n`);
  });
});
