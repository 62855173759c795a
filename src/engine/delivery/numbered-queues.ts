// Version 0.1.0 named each `--export` by its place on the command line, and did not store its address.
import { typeOf } from "../config/config.ts";
import type { Queues } from "./queue.ts";

const NUMBERED_ID = /^otlp_(?:http|grpc)\/export(\d*)$/;

const placeOf = (id: string): number => Number(NUMBERED_ID.exec(id)![1]);

/**
 * Gives those queues to today's `--export` destinations, in order, for each transport that has as many as it had then.
 * With more or fewer, nothing says which is which, so the data waits for `spanward queue move`. It also waits when the
 * first of them has run under its new name: flags that were added after that one say nothing about the old order.
 */
export async function adoptNumberedQueues(queues: Queues, exportIds: readonly string[]): Promise<void> {
  const stored = new Set(queues.all.map(({ exporter }) => exporter));
  const numbered = [...stored].filter((id) => NUMBERED_ID.test(id)).sort((a, b) => placeOf(a) - placeOf(b));
  for (const type of new Set(numbered.map(typeOf))) {
    const earlier = numbered.filter((id) => typeOf(id) === type);
    const current = exportIds.filter((id) => typeOf(id) === type);
    if (earlier.length !== current.length || queues.hasQueuedFor(current[0]!)) continue;
    for (const [index, id] of earlier.entries()) await queues.move(id, current[index]!);
  }
}
