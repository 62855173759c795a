import type { Signal } from "../../base/model/batch.ts";
import { UserError } from "../../base/util/errors.ts";
import type { Topic } from "./group.ts";
import type { ReceiverSettings, TopicRule } from "./settings.ts";

/** Which topics a receiver reads, and as which signal. */
export interface TopicChoice {
  /** Null when there is a pattern, so that every topic must be looked at. */
  readonly names: string[] | null;
  signalOf(topic: string): Signal | undefined;
  /** What is asked for and cannot be read, given the topics that a broker lists. It omits those that we may not see. */
  missingFrom(listed: ReadonlyMap<string, Topic>): [what: string, code: string][];
}

const matches = (rules: readonly TopicRule[], topic: string): boolean =>
  rules.some((rule) => (typeof rule === "string" ? rule === topic : rule(topic)));

/** A name wins over another signal's pattern. */
export function chooseTopics(id: string, settings: ReceiverSettings, signals: readonly Signal[]): TopicChoice {
  const rules = signals.flatMap((signal) => [...new Set(settings[signal].topics)]);
  const names = rules.filter((rule) => typeof rule === "string");
  const shared = names.find((name, index) => names.indexOf(name) !== index);
  if (shared) throw new UserError(`${id} reads the topic ${shared} as two signals. Give each signal its own.`);
  const signalOf = (topic: string): Signal | undefined => {
    const willing = signals.filter((signal) => !matches(settings[signal].exclude_topics, topic));
    const named = willing.find((signal) => settings[signal].topics.includes(topic));
    return named ?? willing.find((signal) => matches(settings[signal].topics, topic));
  };
  return {
    names: names.length === rules.length ? names : null,
    signalOf,
    missingFrom(listed) {
      const wanted = [...new Set([...names, ...listed.keys()])].filter(signalOf);
      const missing: [string, string][] = [];
      for (const name of wanted) {
        const code = listed.has(name) ? listed.get(name)!.problem : "UNKNOWN_TOPIC_OR_PARTITION";
        if (code) missing.push([`the topic ${name}`, code]);
      }
      const served = new Set(wanted.map(signalOf));
      for (const signal of signals) if (!served.has(signal)) missing.push([`a topic of ${signal}`, "NO_TOPIC_MATCHES"]);
      return missing;
    },
  };
}
