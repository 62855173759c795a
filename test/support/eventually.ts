import { setTimeout as sleep } from "node:timers/promises";

/** Polls until `condition` holds and resolves with its value, or fails with `what` if it never does. */
export async function eventually(condition: () => unknown, what = String(condition), timeoutMs = 30_000) {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(10)) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
  }
}
