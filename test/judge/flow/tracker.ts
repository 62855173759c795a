import { findingsBefore } from "../../../src/judge/findings/before-call.ts";
import { valuesOf } from "../../../src/judge/flow/call-values.ts";
import { incomingFlows } from "../../../src/judge/flow/incoming.ts";
import { addCall } from "../../../src/judge/flow/known-values.ts";
import { bounded } from "../../../src/judge/flow/memory.ts";
import { runValues } from "../../../src/judge/flow/run-values.ts";

/** Takes a run's calls one by one, as a gate does. */
export class Tracker {
  constructor(options, { calls, said } = { calls: [], said: [] }) {
    this.run = runValues(options, new Map(), said);
    this.calls = calls;
    for (const values of calls) addCall(this.run.known, values);
  }

  hear(text, atMs) {
    this.run.user.add(text, atMs);
  }

  remember(call) {
    this.calls.push(valuesOf(call, this.run));
    addCall(this.run.known, this.calls.at(-1));
  }

  incoming(call) {
    return incomingFlows(call, this.run);
  }

  findings(call) {
    return findingsBefore(call, this.run);
  }

  snapshot() {
    return { calls: bounded(this.calls), said: this.run.user.snapshot() };
  }
}
