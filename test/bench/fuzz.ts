// The long fuzzing run: npm run bench -- fuzz [runs] [seed]
import fc from "fast-check";
import * as codec from "../../dist/src/base/otlp/codec.js";
import { arbitraryRequest } from "../support/arbitraries.ts";
import { corpusSources } from "../support/corpus.ts";
import { fuzzDecoders } from "../support/fuzz.ts";
import { reflectDecode } from "../support/otlp-reflection.ts";

const ROUND = 1000;
const [runs = 100_000, seed = 1] = process.argv.slice(2).map(Number);

// The captures use few of the metric fields, so generated requests join them.
const generated = ["traces", "logs", "metrics"].flatMap((signal) =>
  fc.sample(arbitraryRequest(signal), { seed, numRuns: 60 }).flatMap((body) => [
    { signal, encoding: "proto", body: Buffer.from(body) },
    { signal, encoding: "json", body: Buffer.from(codec.encodeJson(codec.decodeRequest(signal, body, "proto").batch)) },
  ]),
);
const requests = [...corpusSources().flatMap((source) => source.requests), ...generated];

const totals = { refused: 0, partial: 0, accepted: 0 };
let slowestMs = 0;
for (let round = 0; round * ROUND < runs; round++) {
  const before = process.cpuUsage();
  const outcomes = fuzzDecoders({ codec, oracle: reflectDecode, requests, seed: seed * 1e6 + round, runs: ROUND });
  const { user, system } = process.cpuUsage(before);
  slowestMs = Math.max(slowestMs, (user + system) / 1000);
  for (const [outcome, count] of Object.entries(outcomes)) totals[outcome] += count;
}
console.log(`no crash and no changed round trip:`, totals);
console.log(
  `slowest ${ROUND} mutants: ${slowestMs.toFixed(0)} CPU-ms; peak memory ${process.resourceUsage().maxRSS >> 10} MiB`,
);
