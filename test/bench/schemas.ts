// What one schema check costs: an ordinary one, and the costliest kinds that a span can ask for.
import { validate } from "../../dist/src/base/json-schema/validate.js";

function cpuMicroseconds(rounds, work) {
  for (let i = 0; i < rounds; i++) work(i);
  const before = process.cpuUsage();
  for (let i = 0; i < rounds; i++) work(rounds + i);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / rounds;
}

const ordinary = () => ({
  type: "object",
  required: ["member_id", "fields"],
  additionalProperties: false,
  properties: {
    member_id: { type: "string", pattern: "^M-\\d+$" },
    limit: { type: "integer", minimum: 1, maximum: 100 },
    fields: { type: "array", items: { enum: ["status", "date", "amount"] } },
  },
});
const known = ordinary();
const call = { member_id: "M-1042", limit: 10, fields: ["status", "date"] };

const $defs = { d60: false };
for (let i = 0; i < 60; i++) $defs[`d${i}`] = { anyOf: [0, 1].map(() => ({ $ref: `#/$defs/d${i + 1}` })) };
const fanOut = { $ref: "#/$defs/d0", $defs };
const patterns = (round, source) => ({
  allOf: Array.from({ length: 50 }, (_, i) => ({ not: { pattern: `${source}x${round}y${i}` } })),
});
const records = Array.from({ length: 100_000 }, (_, id) => ({ id }));

for (const [name, rounds, work] of [
  ["three arguments, schema seen before", 50_000, () => validate(known, call)],
  ["three arguments, new schema", 50_000, () => validate(ordinary(), call)],
  ["2^60 branches, small payload", 20, () => validate(fanOut, call)],
  ["2^60 branches, 100,000 records", 1, () => validate(fanOut, records)],
  ["50 new repeated patterns", 5, (round) => validate(patterns(round, "(abcdefgh){999}"), "a")],
  ["50 new Unicode-class patterns", 5, (round) => validate(patterns(round, "[\\p{L}\\p{N}]".repeat(20)), "a")],
  ["uniqueItems, 100,000 records", 2, () => validate({ uniqueItems: true }, records)],
]) {
  console.log(`${name.padEnd(40)}${cpuMicroseconds(rounds, work).toFixed(1).padStart(12)} µs of CPU`);
}
