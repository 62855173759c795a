import { isKnown } from "./words.ts";

const MAX_PARTS = 32;
const URL_PARTS = /^(?:([a-z][a-z\d+]{0,19}|\*):(?:\/\/([^/?#]*))?)?([^?#]*)(?:\?([^#]*))?/i;
const NETWORK_SCHEME = /^(?:https?|wss?|grpcs?)$/i;
const HOST = /^(?:[\w-]{1,63}(?:\.[\w-]{1,63}){0,9}\.?(?::\d{1,5})?|\[[\da-f:.]{2,45}\](?::\d{1,5})?|[\da-f:]{2,39})$/i;
/** Parameters that steer a request and never name a record, with the values that they may hold. */
const PLAIN_PARAMETER =
  /^(?:(?:page|per_page|page_?size|limit|offset|count|size|top|v)=\d{1,4}|(?:api-)?version=\d{4}-\d\d-\d\d(?:-preview)?|stream=(?:true|false)|alt=(?:sse|json))$/i;

export const isHost = (text: string): boolean => HOST.test(text);

const knownOrStar = (text: string): string => (text === "" || isKnown(text) ? text : "*");

const safeSegments = (path: string): string => path.split("/", MAX_PARTS).map(knownOrStar).join("/");

function safeParameter(parameter: string): string {
  if (parameter === "" || PLAIN_PARAMETER.test(parameter)) return parameter;
  const equals = parameter.indexOf("=");
  return equals === -1 ? "*" : `${knownOrStar(parameter.slice(0, equals))}=*`;
}

export function safeQuery(query: string): string {
  const mark = query.startsWith("?") ? "?" : "";
  return mark + query.slice(mark.length).split("&", MAX_PARTS).map(safeParameter).join("&");
}

/** A URL or a bare path, less its user, its fragment and all of its path and query that could be content. */
export function safeUrl(url: string): string {
  const [, scheme, authority, path = "", query] = URL_PARTS.exec(url) ?? [];
  const isNetwork = scheme !== undefined && NETWORK_SCHEME.test(scheme);
  let safe = scheme === undefined ? "" : `${authority === undefined ? knownOrStar(scheme) : scheme}:`;
  if (authority !== undefined) {
    // In an application's own scheme, as in customer://jane, the place of the host holds a record.
    const host = authority.slice(authority.lastIndexOf("@") + 1);
    safe += `//${isNetwork && isHost(host) ? host : knownOrStar(authority)}`;
  }
  safe += safeSegments(path);
  return query === undefined ? safe : `${safe}?${safeQuery(query)}`;
}
