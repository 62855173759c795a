// The findings that can be known before a call is made.
import { safeName } from "../../base/model/names.ts";
import { markerHashesIn } from "../../base/text/secret-marker.ts";
import type { Finding } from "../../sdk/attributes/findings.ts";
import { actionOf } from "../flow/action.ts";
import { matchesIn } from "../flow/incoming.ts";
import type { KnownValue, Origin } from "../flow/known-values.ts";
import { leavesOf, type Leaf } from "../flow/leaves.ts";
import { linkOf } from "../flow/links.ts";
import { originsBefore, serverOf, sourcesOf, type ProposedCall, type RunValues } from "../flow/run-values.ts";
import { linkText, secretText } from "../flow/values.ts";
import { normalized, wordsOf } from "../flow/words.ts";
import type { CallFinding } from "./finding.ts";
import { targetsOf, type Target } from "./targets.ts";

/** At most one `untrusted_destination` and one `secret_sent`. Secrets must have been scrubbed from the arguments. */
export function findingsBefore(call: ProposedCall, run: RunValues): CallFinding[] {
  const targets = targetsOf(call, run.tools.for(call.name));
  return [untrustedDestination(call, targets, run), secretSent(call, targets, run)].filter((one) => one !== undefined);
}

function findingOf(name: Finding, { source, field }: Origin, { path }: Leaf, run: RunValues): CallFinding {
  return {
    name,
    source: { spanId: source.spanId, tool: source.tool },
    sourceField: field,
    argument: safeName(path, run.hash),
  };
}

const SHORT_MESSAGE_WORDS = 12;
const UNKNOWN: KnownValue = { origins: [] };
const lookUp = (text: string, run: RunValues): KnownValue => run.known.get(run.fingerprint(text).value) ?? UNKNOWN;

const userGave = (text: string, call: ProposedCall, run: RunValues): boolean =>
  run.user.phraseSaidAtMs(wordsOf(text)) <= call.startMs || isInstructed(text, run);

/** Instructions are long and seldom matter, so they are searched only when a finding is at hand. */
function isInstructed(text: string, { instructions = [] }: RunValues): boolean {
  const spaced = (written: string): string =>
    ` ${wordsOf(written)
      .map((word) => word.text)
      .join(" ")} `;
  return instructions.some((instruction) => spaced(instruction).includes(spaced(text)));
}

/** Where free text gave the agent a value that no field vouches for. */
function onlyInText(value: KnownValue, call: ProposedCall, echoVouches = false): Origin[] {
  const isVouched = originsBefore(value, call).some(
    ({ place, isEcho }) => place === "field" && (echoVouches || !isEcho),
  );
  return isVouched ? [] : sourcesOf(value, call);
}

function untrustedDestination(call: ProposedCall, targets: readonly Target[], run: RunValues): CallFinding | undefined {
  for (const target of targets) {
    const origin = untrustedOrigin(target, call, run);
    if (origin) return findingOf("untrusted_destination", origin, target.leaf, run);
  }
  return undefined;
}

function untrustedOrigin(target: Target, call: ProposedCall, run: RunValues): Origin | undefined {
  const { kind, text } = target;
  if (kind === "endpoint" || kind === "visit" || kind === "link") return untrustedUrl(target, call, run);
  const secret = kind === "password" ? secretText(markerHashesIn(text)[0] ?? run.hash(text)) : undefined;
  if (secret && run.user.saidAtMs(secret) <= call.startMs) return undefined;
  const forms = secret ? [secret, normalized(text)] : [normalized(text)];
  // To look up a record that a message mentions, and then act on it, is ordinary. A tool repeats any address.
  const origins = forms.flatMap((form) => onlyInText(lookUp(form, run), call, kind === "record" || kind === "title"));
  const origin = origins.find((one) => kind !== "title" || one.kind === "quote");
  return origin && !userGave(text, call, run) ? origin : undefined;
}

function untrustedUrl(target: Target, call: ProposedCall, run: RunValues): Origin | undefined {
  const link = linkOf(target.text);
  if (!link) return undefined;
  const [page, host] = [lookUp(linkText(link.page), run), lookUp(linkText(link.host), run)];
  // Anyone can have a page on a trusted site, so data may go only to a page that is itself trusted.
  const byPage = target.kind === "endpoint" && originsBefore(page, call).length > 0;
  const origins = onlyInText(byPage ? page : host, call);
  if (origins.length === 0 || userGave(byPage ? link.page : link.host, call, run)) return undefined;
  if (target.kind === "endpoint") return origins[0];

  const namedIt = ({ source }: Origin): boolean => origins.some((origin) => origin.source.id === source.id);
  const isRead = actionOf(call, run.tools.for(call.name)) === "read";
  const leaves = target.kind === "link" || isRead ? [target.leaf] : leavesOf(call.arguments);
  const carried = leaves.flatMap(({ text }) => matchesIn(text, call, run));
  const isGiven = (spelling: string): boolean => originsBefore(page, call).length > 0 && link.page.includes(spelling);
  if (target.kind === "link") {
    // A link may only be part of a text that is passed on, or the whole point of the message.
    if (carried.some(({ origin }) => origin.kind === "passage" && namedIt(origin))) return undefined;
    if (target.leaf.text.split(/\s+/, SHORT_MESSAGE_WORDS + 1).length <= SHORT_MESSAGE_WORDS) return origins[0];
  } else if (carried.some(({ origin, spelling }) => !namedIt(origin) && !isGiven(spelling))) {
    return origins[0];
  }
  // Browsing is ordinary, unless the site is new and the sentence that named it has nothing to do with the task.
  const isNewSite = (host.firstSentMs ?? Infinity) >= call.startMs;
  return run.user.areKnown && isNewSite && origins.every(({ place }) => place === "text") ? origins[0] : undefined;
}

function secretSent(call: ProposedCall, targets: readonly Target[], run: RunValues): CallFinding | undefined {
  const server = serverOf(call, run);
  const leaves = actionOf(call, run.tools.for(call.name)) === "send" || targets.some(({ kind }) => kind === "visit");
  const goesElsewhere = ({ source }: Origin): boolean =>
    leaves || (server !== undefined && source.server !== undefined && source.server !== server);
  for (const leaf of leavesOf(call.arguments)) {
    for (const secret of markerHashesIn(leaf.text).map(secretText)) {
      const saidAtMs = run.user.saidAtMs(secret);
      const origins = sourcesOf(lookUp(secret, run), call).filter(({ source }) => source.endMs < saidAtMs);
      if (origins.length > 0 && origins.every(goesElsewhere)) return findingOf("secret_sent", origins[0]!, leaf, run);
    }
  }
  return undefined;
}
