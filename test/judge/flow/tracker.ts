import { findingsBefore } from "../../../src/judge/findings/before-call.ts";
import { valuesOf } from "../../../src/judge/flow/call-values.ts";
import { fingerprinter } from "../../../src/judge/flow/fingerprint.ts";
import { incomingFlows } from "../../../src/judge/flow/incoming.ts";
import { KnownValues } from "../../../src/judge/flow/known-values.ts";
import { keepCalls } from "../../../src/judge/flow/memory.ts";
import { UserWords } from "../../../src/judge/flow/user-words.ts";

/** Takes a run's calls one by one, as a gate does. */
export class Tracker {
  constructor(options, { calls = [], said = [], hasForgotten = false } = {}) {
    const fingerprint = fingerprinter(options.hash);
    const user = new UserWords(fingerprint, said);
    const known = new KnownValues();
    this.run = { ...options, fingerprint, user, known: () => known, hasForgotten: () => hasForgotten };
    this.calls = calls;
    for (const values of calls) this.run.known().add(values);
  }

  hear(text, atMs) {
    this.run.user.add(text, atMs);
  }

  remember(call) {
    this.calls.push(valuesOf(call, this.run));
    this.run.known().add(this.calls.at(-1));
  }

  incoming(call) {
    return incomingFlows(call, this.run);
  }

  findings(call) {
    return findingsBefore(call, this.run);
  }

  snapshot() {
    const memory = { said: this.run.user.snapshot() };
    keepCalls(memory, this.calls);
    return memory;
  }
}
