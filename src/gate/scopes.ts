import { isJsonObject, parseJson } from "../base/json/json.ts";
import type { Candidate, Objection } from "./proposal.ts";

/** What a JWT claims. Its signature is the server's to check: a forged claim gets past the gate, and no further. */
function scopesInToken(authorization: string | undefined): string[] | undefined {
  const payload = /^(?:bearer|dpop) +[\w-]+\.([\w-]+)\.[\w-]*$/i.exec(authorization ?? "")?.[1];
  const claims = payload && parseJson(Buffer.from(payload, "base64url").toString());
  const scopes = isJsonObject(claims) ? (claims.scope ?? claims.scp) : undefined;
  if (typeof scopes === "string") return scopes.split(" ");
  return Array.isArray(scopes) ? scopes.filter((scope) => typeof scope === "string") : undefined;
}

export function checkScopes(
  { contract, credential }: Candidate,
  configured?: readonly string[],
): Objection | undefined {
  if (!contract.scopes?.length) return undefined;
  const grants = [configured, scopesInToken(credential)].filter((scopes) => scopes !== undefined);
  const missing = contract.scopes.filter((scope) => !grants[0] || grants.some((scopes) => !scopes.includes(scope)));
  if (missing.length === 0) return undefined;
  const lack = grants[0] ? "which the caller lacks" : "and neither a token nor gate.scopes says what the caller has";
  return {
    reason: "missing_scope",
    advice: `The tool needs the scope ${missing.join(" ")}, ${lack}. Do not retry or try another credential: ask the user to have it granted.`,
  };
}
