import { stringAt, type Attributes } from "../../base/model/common.ts";
import type { Span } from "../../base/model/span.ts";
import { globMatcher } from "../../base/text/glob.ts";
import { memoizeByName } from "../../base/text/memoize.ts";
import type { KeyRules } from "./key-rules.ts";
import { safeHead } from "./names.ts";
import type { Pseudonyms } from "./pseudonyms.ts";
import { hashed, MAX_NAME_LENGTH, type Hash } from "./words.ts";

/** How the conventions name a span: an operation, then the first of its targets that the span has. */
const NAMING: readonly [operation: string, targets: readonly string[]][] = [
  ["mcp.method.name", ["gen_ai.tool.name", "gen_ai.prompt.name"]],
  ["gen_ai.operation.name", ["gen_ai.tool.name", "gen_ai.request.model", "gen_ai.agent.name", "gen_ai.workflow.name"]],
  ["http.request.method", ["http.route", "url.template"]],
  ["http.method", ["http.route"]],
  ["db.query.summary", []],
  ["db.operation.name", ["db.collection.name", "db.namespace"]],
  ["db.system.name", []],
  ["db.system", []],
  ["messaging.operation.name", ["messaging.destination.template", "messaging.destination.name"]],
  ["rpc.method", []],
];

function conventionalName(attributes: Attributes): string | undefined {
  for (const [key, targets] of NAMING) {
    const operation = stringAt(attributes, key);
    if (operation === undefined) continue;
    for (const targetKey of targets) {
      const target = stringAt(attributes, targetKey);
      if (target !== undefined) return `${operation} ${target}`;
    }
    return operation;
  }
  return undefined;
}

/** Decides how much of the name of a span, event, metric or scope may leave. */
export class NameFilter {
  readonly #hash: Hash;
  readonly #rules: KeyRules;
  /** The name as it may leave when nothing else is known about it, or false. */
  readonly #withoutContext: (name: string) => string | false;

  constructor(allowNames: readonly string[], rules: KeyRules, pseudonyms: Pseudonyms, hash: Hash) {
    this.#hash = hash;
    this.#rules = rules;
    const patterns = allowNames.map(globMatcher);
    this.#withoutContext = memoizeByName((name) =>
      patterns.some((matches) => matches(name)) ? pseudonyms.inText(name) : safeHead(name) === name && name,
    );
  }

  /** Whole or hashed, so that different names stay different. */
  distinct(name: string): string {
    const safe = this.#withoutContext(name);
    return safe === false ? hashed(name, this.#hash) : safe;
  }

  /** The span's attributes have been filtered already, and its name may repeat any value that they kept. */
  ofSpan({ name, attributes, resource }: Span): string {
    const safe = this.#withoutContext(name);
    if (safe !== false) return safe;
    const conventional = conventionalName(attributes);
    if (conventional === name) return name;
    const start = name.slice(0, MAX_NAME_LENGTH);
    const service = stringAt(resource.attributes, "service.name");
    const kept = service !== undefined && start.includes(service) ? [service] : [];
    for (const [key, value] of attributes) {
      if (typeof value === "string" && value !== "" && start.includes(value) && this.#rules(key).isName)
        kept.push(value);
    }
    const head = safeHead(name, kept);
    return head === name ? name : (conventional ?? this.#headOrHashed(head, name));
  }

  ofEvent(name: string): string {
    const safe = this.#withoutContext(name);
    return safe === false ? this.#headOrHashed(safeHead(name), name) : safe;
  }

  #headOrHashed(head: string, name: string): string {
    return /[A-Za-z]/.test(head) ? head : hashed(name, this.#hash);
  }
}
