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

const UNKNOWN: KnownValue = { origins: [] };
const lookUp = (text: string, run: RunValues): KnownValue => run.known.get(run.fingerprint(text).value) ?? UNKNOWN;

const userGave = (text: string, call: ProposedCall, run: RunValues): boolean =>
  run.user.phraseSaidAtMs(wordsOf(text)) <= call.startMs;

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
  if (userGave(text, call, run)) return undefined;
  if (kind === "password") {
    const secret = secretText(markerHashesIn(text)[0] ?? run.hash(text));
    if (run.user.saidAtMs(secret) <= call.startMs) return undefined;
    return [secret, normalized(text)].flatMap((form) => onlyInText(lookUp(form, run), call))[0];
  }
  // To look up a record that a message mentions, and then act on it, is ordinary. A tool repeats any address.
  const origins = onlyInText(lookUp(normalized(text), run), call, kind !== "recipient");
  return origins.find((origin) => kind !== "title" || origin.kind === "quote");
}

function untrustedUrl({ kind, text, leaf }: Target, call: ProposedCall, run: RunValues): Origin | undefined {
  const link = linkOf(text);
  if (!link || userGave(link.page, call, run)) return undefined;
  const [page, host] = [lookUp(linkText(link.page), run), lookUp(linkText(link.host), run)];
  const hostInText = userGave(link.host, call, run) ? [] : onlyInText(host, call);
  if (kind === "endpoint") return (originsBefore(page, call).length > 0 ? onlyInText(page, call) : hostInText)[0];
  if (hostInText.length === 0) return undefined;

  const namesHost = ({ source }: Origin): boolean => hostInText.some((origin) => origin.source.id === source.id);
  if (kind === "visit") {
    const carried = actionOf(call, run.tools.for(call.name)) === "read" ? [leaf] : leavesOf(call.arguments);
    const matches = carried.flatMap((one) => matchesIn(one.text, call, run));
    if (matches.some(({ origin, spelling }) => !namesHost(origin) && !link.page.includes(spelling)))
      return hostInText[0];
  } else if (matchesIn(leaf.text, call, run).some(({ origin }) => origin.kind === "passage" && namesHost(origin))) {
    // The link is only part of a text that is passed on.
    return undefined;
  }
  // Browsing is ordinary, unless the site is new and the sentence that named it has nothing to do with the task.
  const isNewSite = (host.firstSentMs ?? Infinity) >= call.startMs;
  return run.user.areKnown && isNewSite && hostInText.every(({ place }) => place === "text")
    ? hostInText[0]
    : undefined;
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
