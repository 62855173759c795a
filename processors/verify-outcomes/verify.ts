import { z } from "zod";
import { isJsonObject } from "../../src/base/json/json.ts";
import type { MemorySlot } from "../../src/base/model/trace-memory.ts";
import type { TracedCall } from "../../src/calls/model/call.ts";
import type { ToolContracts } from "../../src/sdk/tools/contracts.ts";
import { withDoubts, needsVerifying } from "./verdict.ts";
import { evaluationVerification } from "./evaluation.ts";
import { verification, type Verification } from "./verification.ts";
import { runLookups, type ClassifiedCall, type LookupOptions, type PlannedLookup } from "./lookups.ts";
import { mayOverwrite } from "./overwrites.ts";
import { ReadBacks, type AwaitedWrite } from "./read-back.ts";

const MAX_REMEMBERED = 256;

/** What is remembered from one part of a trace to the next. Calls are named by a hash of their id. */
interface OutcomeMemory {
  awaited: AwaitedWrite[];
  /** So that a call which is sent again gets the same verdict, whatever the destination holds by then. */
  settled: [call: string, verification: Verification][];
}

export const OUTCOME_MEMORY: MemorySlot<OutcomeMemory> = {
  name: "outcomes",
  version: 1,
  schema: z.object({
    awaited: z.array(z.custom<AwaitedWrite>(isJsonObject)),
    settled: z.array(z.tuple([z.string(), z.custom<Verification>(isJsonObject)])),
  }),
  create: () => ({ awaited: [], settled: [] }),
};

interface Outcomes {
  /** `no_value` where the call lacks what its verifier needs. */
  readonly verifications: Map<ClassifiedCall, Verification | "no_value">;
  /** Writes whose verdicts have already left, and the calls that have now read them back. */
  readonly corrections: { write: AwaitedWrite; verification: Verification; reader: TracedCall }[];
}

interface VerifierOptions extends LookupOptions {
  readonly tools: ToolContracts;
  readonly hash: (text: string) => string;
}

/** Runs the declared verifiers over the calls of one part of a trace, which come in start order. */
export async function verifyCalls(
  calls: readonly ClassifiedCall[],
  memory: OutcomeMemory,
  options: VerifierOptions,
): Promise<Outcomes> {
  const { tools, hash } = options;
  const outcomes: Outcomes = { verifications: new Map(), corrections: [] };
  const { verifications } = outcomes;
  const settled = new Map(memory.settled);
  const readBacks = new ReadBacks(tools, hash, memory.awaited);
  /** The calls of this part that need verifying, by the hash of their id. */
  const present = new Map<string, ClassifiedCall>();
  const planned: PlannedLookup[] = [];

  for (const classified of calls) {
    const { call, verdict } = classified;
    for (const [write, answer] of readBacks.read(call)) {
      const found = withDoubts(verification(answer, "read_back", call.startMs), tools.for(write.tool).verify!, write);
      const writer = present.get(write.call);
      if (writer) verifications.set(writer, found);
      if (found.outcome === "uncertain") continue;
      readBacks.settle(write);
      settled.set(write.call, found);
      if (!writer) outcomes.corrections.push({ write, verification: found, reader: call });
    }
    if (mayOverwrite(verdict)) readBacks.noteOverwrite(call);

    const { verify } = tools.for(call.name);
    if (!verify) continue;
    const id = hash(call.id);
    const isAwaited = readBacks.revise(id, verdict);
    if (!needsVerifying(verdict)) continue;
    const isResent = call.seenBefore && call.supersedes === undefined;
    if (!isResent) present.set(id, classified);
    const earlier = isResent || settled.get(id)?.outcome !== "uncertain" ? settled.get(id) : undefined;
    const known = (verify.evaluation && evaluationVerification(verify.evaluation, call)) ?? earlier;
    if (known) {
      verifications.set(classified, known);
    } else if (verify.read_back) {
      if (!isAwaited && !readBacks.expectRead(call, verdict, verify.read_back))
        verifications.set(classified, "no_value");
    } else if (!verify.evaluation) {
      const lookup = options.destinations.lookup(verify, call);
      if (lookup) planned.push({ classified, verify, lookup });
      else verifications.set(classified, "no_value");
    }
  }

  const lookedUp = planned.length > 0 ? await runLookups(planned, calls, options) : [];
  for (const [classified, found] of lookedUp) verifications.set(classified, found);
  for (const [id, classified] of present) {
    const found = verifications.get(classified);
    if (typeof found === "object") settled.set(id, found);
  }
  memory.awaited = readBacks.awaited().slice(-MAX_REMEMBERED);
  memory.settled = [...settled].slice(-MAX_REMEMBERED);
  return outcomes;
}
