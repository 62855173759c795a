import { stringify } from "yaml";
import { printable } from "../../base/text/printable.ts";
import { groupBy } from "../../base/util/group-by.ts";
import { SURE_RUNS, type LearnedTool } from "../../calls/profile/learned-tool.ts";
import { viewsOf } from "../../calls/profile/learned-tools.ts";
import { suggestionsFor, type Suggestion } from "../../calls/profile/suggestion.ts";

const HEADER = [
  "# Learned from traffic. A contract can block a result, so read each one before you use it.",
  "# Keep in `fields` what the next step needs, and add `read_only: true` where you know it to be so.",
];

/** Names come from senders, so none may end its comment or reach the terminal raw. */
const comment = (indent: string, text: string): string => `${indent}# ${printable(text)}`;

const yamlOf = (value: unknown): string =>
  stringify(value, { collectionStyle: "flow", flowCollectionPadding: false, lineWidth: 0 }).trimEnd();

/** A `*` would match other tools, and `${` would be read from the environment. */
const canBeNamed = (name: string): boolean => name !== "" && printable(name) === name && !/\*|\$\{/.test(name);

/** A contract goes by the tool's name alone, so it holds only what is true on every server that has the name. */
function sharedSuggestions(tools: readonly LearnedTool[]): Suggestion[] {
  const [first = [], ...others] = tools.map(suggestionsFor);
  const isShared = ({ key, value }: Suggestion): boolean =>
    others.every((other) => other.some((one) => one.key === key && yamlOf(one.value) === yamlOf(value)));
  const shared = first.filter(isShared);
  // Without its `may_change`, an `entity` would block ordinary runs.
  const isExcused = [first, ...others]
    .flat()
    .every((one) => one.key !== "may_change" || shared.some(({ key }) => key === one.key));
  return isExcused ? shared : shared.filter(({ key }) => key !== "entity");
}

function whyNone(tools: readonly LearnedTool[]): string {
  const runs = Math.min(...tools.map(({ shape }) => shape.runs));
  if (runs < SURE_RUNS) return `seen in ${runs} of the ${SURE_RUNS} runs that are needed`;
  return tools.length > 1
    ? `${tools.length} servers have this name, and no contract fits them all`
    : "no field is always there";
}

/** YAML that is a valid config as it is. */
export function toolsSectionOf(learned: Iterable<LearnedTool>): string {
  const entries: string[] = [];
  const notes: string[] = [];
  const byName = groupBy(
    viewsOf(learned, (tool) => tool),
    ({ name }) => name,
  );
  for (const [name, tools] of byName) {
    const suggestions = canBeNamed(name) ? sharedSuggestions(tools) : [];
    if (suggestions.length === 0) {
      notes.push(comment("", `${name}: ${canBeNamed(name) ? whyNone(tools) : "a contract cannot have this name"}`));
      continue;
    }
    entries.push(`  ${yamlOf(name)}:`);
    for (const { key, value, evidence } of suggestions) {
      entries.push(...evidence.map((line) => comment("    ", line)), `    ${key}: ${yamlOf(value)}`);
    }
  }
  return [...HEADER, entries.length > 0 ? "tools:" : "tools: {}", ...entries, ...notes, ""].join("\n");
}
