// The names of the counts that the journal keeps. For each signal they add up like this:
//   accepted + created = held + dropped + routed        (the pipelines)
//   queued = delivered + waiting + parked + dropped      (each destination)
import type { Signal } from "../../base/model/batch.ts";

export const PIPELINES = "pipelines";

/** `created` is what stages and connectors made, and the copies for a second pipeline. `routed` left a pipeline. */
export type Account = "accepted" | "created" | "routed" | "queued" | "delivered" | `dropped:${string}`;

/** `owner` is an exporter's id, or `PIPELINES`. */
export const accountKey = (owner: string, signal: Signal, account: Account): string => `${owner} ${signal} ${account}`;

export function readAccounts(counts: Readonly<Record<string, number>>) {
  return Object.entries(counts).map(([key, amount]) => {
    const [owner, signal, account] = key.split(" ") as [string, Signal, Account];
    return { owner, signal, account, amount };
  });
}
