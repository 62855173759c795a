// What a short command costs, against a Node that does nothing.
import { spawnSync } from "node:child_process";
import { packageFile } from "../../src/base/util/package.ts";
import { MAIN, median, scratchFolder } from "./load/harness.ts";

const ROUNDS = 9;
const CAPTURE = packageFile("test/fixtures/corpus/vercel-ai5/03.traces.json");
const COMMANDS = {
  "bare node": ["-e", ""],
  "explain, 25 KB": [MAIN, "explain", CAPTURE],
  "gate --help": [MAIN, "gate", "--help"],
  "--version": [MAIN, "--version"],
};

const env = { ...process.env, SPANWARD_STATE_DIR: scratchFolder() };
function millisecondsOf(args) {
  const startedAt = performance.now();
  const { status, stderr } = spawnSync(process.execPath, args, { env });
  if (status !== 0) throw new Error(`${args.join(" ")} failed: ${stderr}`);
  return performance.now() - startedAt;
}

// The commands take turns, so that a busy moment slows them all alike.
const rounds = Array.from({ length: ROUNDS }, () => Object.values(COMMANDS).map(millisecondsOf));
for (const [index, name] of Object.keys(COMMANDS).entries()) {
  const ms = median(rounds.map((round) => round[index]));
  const ratio = median(rounds.map((round) => round[index] / round[0]));
  console.log(`${name.padEnd(16)} ${ms.toFixed(0).padStart(5)} ms  ${ratio.toFixed(1)} times`);
}
if (env.NODE_EXTRA_CA_CERTS) console.log("NODE_EXTRA_CA_CERTS is set. It slows every start, which lowers the ratios.");
