import type { Attempt } from "./attempt.ts";
import type { Incident } from "./incident.ts";
import { keyOf, type Cause } from "./rules.ts";

/** The incidents that are pending or open: at most one for each cause. */
export class LiveIncidents {
  readonly #byCause = new Map<string, Incident>();
  readonly #byAgent = new Map<string, Set<Incident>>();

  get size(): number {
    return this.#byCause.size;
  }

  get(cause: Cause): Incident | undefined {
    return this.#byCause.get(keyOf(cause));
  }

  all(): Incident[] {
    return [...this.#byCause.values()];
  }

  /** All that may be of the attempt's agent. Where the service stands in for its name, that is any. */
  near({ agent, service }: Attempt): Incident[] {
    if (agent === service) return this.all();
    return [...(this.#byAgent.get(agent) ?? []), ...(this.#byAgent.get(service) ?? [])];
  }

  add(incident: Incident): Incident {
    this.#byCause.set(keyOf(incident), incident);
    this.#byAgent.set(incident.agent, (this.#byAgent.get(incident.agent) ?? new Set<Incident>()).add(incident));
    return incident;
  }

  delete(incident: Incident): void {
    this.#byCause.delete(keyOf(incident));
    const ofAgent = this.#byAgent.get(incident.agent);
    ofAgent?.delete(incident);
    if (ofAgent?.size === 0) this.#byAgent.delete(incident.agent);
  }
}
