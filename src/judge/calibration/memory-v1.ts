// The first release packed a run's results into strings, and hashed them with SipHash. A hash cannot be converted, so a
// run that was under way at the upgrade keeps that function until it ends. Nothing else uses this file.
import { z } from "zod";

const storedMemory = z.object({
  overflowed: z.boolean(),
  calls: z.array(
    z.object({
      id: z.string(),
      spanId: z.string(),
      tool: z.string(),
      server: z.string().optional(),
      startMs: z.number(),
      endMs: z.number(),
      declared: z.boolean().optional(),
      records: z.array(z.string()),
      wrote: z.object({ named: z.array(z.string()) }).optional(),
    }),
  ),
});

/** Each entry of a record was a digit of flags, the hash of a name and the hash of a value. */
const ENTRY = /(.)(.{8})(.{10})/g;
const [FACT, IDENTIFIES, GENERIC, OWN, NUMERIC] = [1, 2, 2, 4, 8];

export function migrateMemory(stored: unknown): unknown {
  const { data } = storedMemory.safeParse(stored);
  if (!data) return undefined;
  const calls = data.calls.map(({ tool, declared = false, records, wrote, ...rest }) => ({
    ...rest,
    name: tool,
    effect: wrote ? "write" : "read",
    targets: wrote?.named.includes("*") ? undefined : wrote?.named,
    records: records.map((packed) => unpack(packed, declared)),
    size: 3 + [...records.join("").matchAll(ENTRY)].length,
    outcome: { skipped: true },
  }));
  return { calls, overflowed: data.overflowed || undefined, counted: [], usesSipHash: true };
}

function unpack(packed: string, declared: boolean): object {
  const entries = Array.from(packed.matchAll(ENTRY), ([, digit, name, value]) => {
    const has = (flag: number): true | undefined => ((digit!.charCodeAt(0) - 48) & flag ? true : undefined);
    return { has, name: name!, value: value! };
  });
  const facts = entries.filter(({ has }) => has(FACT));
  const scope = entries.filter(({ has }) => !has(FACT)).sort((a, b) => (a.name < b.name ? -1 : 1));
  const own = scope.filter(({ has }) => !declared && has(OWN)).slice(0, 1);
  const identity = own.length > 0 ? own : scope.filter(({ has }) => has(IDENTIFIES));
  const byName = Object.fromEntries(scope.map(({ name, value }) => [name, value]));
  return {
    id: identity.map(({ value }) => value).join(),
    kinds: [identity.map(({ name }) => name).join()],
    standing: declared ? "declared" : "inferred",
    at: "",
    ids: byName,
    qualifiers: byName,
    facts: facts
      .filter((fact) => facts.every((other) => other === fact || other.name !== fact.name))
      .map(({ has, name, value }) => ({ name, path: "", value, numeric: has(NUMERIC), generic: has(GENERIC) })),
  };
}

const wrap = (bits: bigint): bigint => BigInt.asUintN(64, bits);
const rotate = (bits: bigint, by: bigint): bigint => wrap(bits << by) | (bits >> (64n - by));

/** SipHash-2-4 of the text as UTF-16LE: the low 30 bits of each half, in base64url. */
export function sipHash(key: Buffer, text: string): string {
  const [k0, k1] = [key.readBigUInt64LE(0), key.readBigUInt64LE(8)];
  let [a, b] = [k0 ^ 0x736f6d6570736575n, k1 ^ 0x646f72616e646f6dn];
  let [c, d] = [k0 ^ 0x6c7967656e657261n, k1 ^ 0x7465646279746573n];
  const mix = (rounds: number): void => {
    for (let round = 0; round < rounds; round++) {
      [a, c] = [wrap(a + b), wrap(c + d)];
      [b, d] = [rotate(b, 13n) ^ a, rotate(d, 16n) ^ c];
      [a, c] = [wrap(rotate(a, 32n) + d), wrap(c + b)];
      [b, c, d] = [rotate(b, 17n) ^ c, rotate(c, 32n), rotate(d, 21n) ^ a];
    }
  };
  const padded = Buffer.alloc(8 * (Math.floor(text.length / 4) + 1));
  padded[padded.length - 1] = padded.write(text, "utf16le");
  for (let at = 0; at < padded.length; at += 8) {
    d ^= padded.readBigUInt64LE(at);
    mix(2);
    a ^= padded.readBigUInt64LE(at);
  }
  c ^= 0xffn;
  mix(4);
  const digest = a ^ b ^ c ^ d;
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64BE((((digest >> 32n) & 0x3fffffffn) << 34n) | ((digest & 0x3fffffffn) << 4n));
  return bytes.toString("base64url").slice(0, 10);
}
