import type { Call, TracedCall } from "../../src/calls/model/call.ts";
import type { LayerVerdict } from "../../src/sdk/attributes/layers.ts";
import type { Clock } from "../../src/sdk/components/context.ts";
import type { VerifySettings } from "../../src/sdk/tools/verify-settings.ts";
import type { Destinations } from "./destinations.ts";
import { withDoubts } from "./verdict.ts";
import { verification, type Lookup, type Verification } from "./verification.ts";
import { mayOverwrite, valuesNamedBy } from "./overwrites.ts";

export interface ClassifiedCall {
  readonly call: TracedCall;
  readonly verdict: LayerVerdict;
}

export interface PlannedLookup {
  readonly classified: ClassifiedCall;
  readonly verify: VerifySettings;
  readonly lookup: Lookup;
}

export interface LookupOptions {
  readonly destinations: Destinations;
  readonly clock: Clock;
  /** The longest that one trace waits for all of its lookups together. */
  readonly maxWaitMs: number;
}

/** Makes the file and HTTP lookups of one trace, all under one deadline. */
export async function runLookups(
  planned: readonly PlannedLookup[],
  calls: readonly ClassifiedCall[],
  { destinations, clock, maxWaitMs }: LookupOptions,
): Promise<[ClassifiedCall, Verification][]> {
  const lastWriteMs = lastWrites(planned, calls);
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<void>((resolve) => (timer = setTimeout(resolve, maxWaitMs)));
  const look = async ({ classified, verify, lookup }: PlannedLookup): Promise<[ClassifiedCall, Verification]> => {
    const { call, verdict } = classified;
    const askedAtMs = clock();
    const isTooOld = askedAtMs - call.endMs > verify.max_age;
    const answer = isTooOld ? ({ reason: "stale" } as const) : await destinations.run(lookup, deadline);
    const overtaken = (lastWriteMs.get(subjectOf(lookup, call)) ?? -Infinity) > call.startMs;
    const found = verification(answer, verify.file ? "file" : "http", askedAtMs);
    return [classified, withDoubts(found, verify, { verdict, endMs: call.endMs, overtaken })];
  };
  try {
    return await Promise.all(planned.map(look));
  } finally {
    clearTimeout(timer);
  }
}

/** A path or URL with no placeholder is the same for every call of its tool. */
const subjectOf = (lookup: Lookup, call: Call): string => lookup.subject ?? call.name;

/** For each subject that is looked up, when the last call that may have written it began. */
function lastWrites(planned: readonly PlannedLookup[], calls: readonly ClassifiedCall[]): Map<string, number> {
  const times = new Map<string, number>();
  for (const { classified, lookup } of planned) times.set(subjectOf(lookup, classified.call), classified.call.startMs);
  for (const { call, verdict } of calls) {
    if (!mayOverwrite(verdict)) continue;
    for (const value of valuesNamedBy(call))
      if (call.startMs > (times.get(value) ?? Infinity)) times.set(value, call.startMs);
  }
  return times;
}
