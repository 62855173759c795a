import { unescape } from "node:querystring";
import type { Environment } from "../../base/util/environment.ts";
import { inSubnet, isLoopback, parseAddress, type Address } from "./address.ts";

function exempts(entry: string, target: Address): boolean {
  if (entry === "*") return true;
  const [, network, prefixLength] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inSubnet(target.host, network, Number(prefixLength));
  const pattern = entry.replace(/^\*?\./, "");
  const { host, port } = parseAddress(pattern) ?? { host: pattern, port: target.port };
  return port === target.port && (target.host === host || target.host.endsWith(`.${host}`));
}

/**
 * The proxy that the environment names for a destination. The libraries' own look-ups are no use: undici sends
 * loopback traffic to the proxy, and grpc-js reads only the lower-case variables.
 */
export function proxyFromEnvironment(
  variable: "HTTP_PROXY" | "HTTPS_PROXY",
  target: Address,
  environment: Environment = process.env,
): string | undefined {
  const read = (name: string) => (environment[name] || environment[name.toLowerCase()] || "").trim();
  const proxy = read(variable);
  const exemptions =
    read("NO_PROXY")
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  if (!proxy || isLoopback(target.host) || exemptions.some((entry) => exempts(entry, target))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

/** The `user:password` in a URL, if it has one. */
export const credentialsOf = ({ username, password }: URL): string | undefined =>
  username || password ? unescape(`${username}:${password}`) : undefined;
