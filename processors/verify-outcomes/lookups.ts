import type { Call, TracedCall } from "../../src/calls/model/call.ts";
import type { LayerVerdict } from "../../src/sdk/attributes/layers.ts";
import type { Clock } from "../../src/sdk/components/context.ts";
import type { VerifySettings } from "../../src/sdk/tools/verify-settings.ts";
import type { QueuedLookup } from "./destinations.ts";
import { discount } from "./doubts.ts";
import { verification, type Verification } from "./verification.ts";
import { mayOverwrite, valuesNamedBy } from "./overwrites.ts";

export interface Classified {
  readonly call: TracedCall;
  readonly verdict: LayerVerdict;
}

export interface Planned {
  readonly classified: Classified;
  readonly verify: VerifySettings;
  readonly lookup: QueuedLookup;
}

/** Makes the file and HTTP lookups of one trace, all under one deadline. */
export async function runLookups(
  planned: readonly Planned[],
  calls: readonly Classified[],
  clock: Clock,
  maxWaitMs: number,
): Promise<[Classified, Verification][]> {
  const lastWriteMs = lastWrites(planned, calls);
  let timer: NodeJS.Timeout | undefined;
  const deadline = new Promise<void>((resolve) => (timer = setTimeout(resolve, maxWaitMs)));
  const look = async ({ classified, verify, lookup }: Planned): Promise<[Classified, Verification]> => {
    const { call, verdict } = classified;
    const askedAtMs = clock();
    const answer =
      askedAtMs - call.endMs > verify.max_age ? ({ reason: "stale" } as const) : await lookup.run(deadline);
    const overtaken = (lastWriteMs.get(subjectOf(lookup, call)) ?? -Infinity) > call.startMs;
    const found = verification(answer, verify.file ? "file" : "http", askedAtMs);
    return [classified, discount(found, verify, { verdict, endMs: call.endMs, overtaken })];
  };
  try {
    return await Promise.all(planned.map(look));
  } finally {
    clearTimeout(timer);
  }
}

/** A path or URL with no placeholder is the same for every call of its tool. */
const subjectOf = (lookup: QueuedLookup, call: Call): string => lookup.subject ?? call.name;

function lastWrites(planned: readonly Planned[], calls: readonly Classified[]): Map<string, number> {
  const times = new Map<string, number>();
  for (const { classified, lookup } of planned) times.set(subjectOf(lookup, classified.call), classified.call.startMs);
  for (const { call, verdict } of calls) {
    if (!mayOverwrite(verdict)) continue;
    for (const value of valuesNamedBy(call))
      if (call.startMs > (times.get(value) ?? Infinity)) times.set(value, call.startMs);
  }
  return times;
}
