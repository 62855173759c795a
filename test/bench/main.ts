// npm run bench [-- NAME [ARGUMENT…]]. Each benchmark gets a process of its own.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { join } from "node:path";

/** These take many minutes or need an argument, so they run only when named. */
const LONG = ["faults", "fuzz", "kafka", "soak", "versus"];

const names = readdirSync(import.meta.dirname)
  .filter((file) => file.endsWith(".ts") && file !== "main.ts")
  .map((file) => file.slice(0, -".ts".length));
const [asked, ...rest] = process.argv.slice(2);
if (asked !== undefined && !names.includes(asked)) {
  console.error(`There is no such benchmark. Use one of: ${names.join(", ")}`);
  process.exit(1);
}

for (const name of asked ? [asked] : names.filter((one) => !LONG.includes(one))) {
  console.log(`\n# ${name}`);
  const script = join(import.meta.dirname, `${name}.ts`);
  const { status } = spawnSync(process.execPath, [...process.execArgv, script, ...rest], { stdio: "inherit" });
  if (status !== 0) process.exitCode = 1;
}
if (!asked) console.log(`\nNot run unless named: ${LONG.join(", ")}`);
