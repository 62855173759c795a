import type { Dispatcher } from "undici";
import { parseJson } from "../../src/base/json/json.ts";
import { readUpTo } from "../../src/base/util/read-up-to.ts";
import type { Call } from "../../src/calls/model/call.ts";
import type { Clock } from "../../src/sdk/components/context.ts";
import { revealHeaders } from "../../src/sdk/settings/headers.ts";
import { compileExpectation } from "../../src/sdk/tools/conditions.ts";
import { fill } from "../../src/sdk/tools/template.ts";
import { originOf, type HttpSettings } from "../../src/sdk/tools/verify-settings.ts";
import { REFUSED, type Lookup, type Observation } from "./verification.ts";

const MAX_TARGET_LENGTH = 4096;
const HEADERS = { accept: "application/json, */*;q=0.5", "cache-control": "no-cache" };
const GONE = [404, 410];
const STILL_WORKING = 202;
// Some servers decode a slash or a dot, even twice, or drop `;…`, before they resolve the path.
const DOT_SEGMENT = /(?:[/\\]|%(?:25)?(?:2f|5c))(?:\.|%(?:25)?2e){1,2}(?:$|[/\\;]|%(?:25)?(?:2f|5c|3b|00))/i;

/** Gives the lookup for a call, or undefined when the call does not name the record. */
export type HttpVerifier = (call: Call) => Lookup | undefined;

/** Makes one tool's lookups. They only ever GET from the configured origin, and follow no redirect. */
export function httpVerifier(settings: HttpSettings, dispatcher: Dispatcher, clock: Clock): HttpVerifier {
  const { url, max_size } = settings;
  const { origin } = new URL(originOf(url));
  const expectation = settings.expect === undefined ? undefined : compileExpectation(settings.expect);
  const request = { origin, method: "GET", headers: { ...HEADERS, ...revealHeaders(settings.headers) } };

  async function ask(path: string, call: Call, signal: AbortSignal): Promise<Observation> {
    const { statusCode, headers, body } = await dispatcher.request({ ...request, path, signal });
    const gone = GONE.includes(statusCode);
    const answered = gone || (statusCode >= 200 && statusCode < 300 && statusCode !== STILL_WORKING);
    // `Age` is in whole seconds, rounded down.
    const isFromBeforeCall = Number(headers.age) > 0 && clock() - Number(headers.age) * 1000 < call.endMs + 1000;
    if (!answered || isFromBeforeCall || !expectation) {
      await body.dump({ limit: max_size });
      if (!answered) return { reason: "unavailable" };
      return { reason: isFromBeforeCall ? "stale" : gone ? "not_found" : "confirmed" };
    }
    const bytes = await readUpTo(body, max_size);
    if (!bytes) return { reason: "too_large" };
    const text = new TextDecoder().decode(bytes);
    const holds = expectation(statusCode, parseJson(text) ?? text, call);
    if (holds) return { reason: "confirmed" };
    return { reason: gone ? "not_found" : holds === false ? "mismatch" : "inconclusive" };
  }

  return (call) => {
    const target = fill(url.slice(originOf(url).length), call, (value) => encodeURIComponent(value.toWellFormed()));
    // With an empty id, the URL would name the whole collection, which always exists.
    if (!target || target.values.some((value) => value.trim() === "")) return undefined;
    const isUnsafe = target.text.length > MAX_TARGET_LENGTH || DOT_SEGMENT.test(target.text.split("?", 1)[0]!);
    if (isUnsafe) return { destination: origin, ...REFUSED };
    return { destination: origin, subject: target.values.at(-1), run: (abort) => ask(target.text, call, abort) };
  };
}
