import { BlockList, isIP } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { z } from "zod";
import { parsedBy } from "../../sdk/settings/values.ts";

export interface Address {
  /** Lower case, with no brackets. Empty means every interface. */
  readonly host: string;
  readonly port: number;
}

export function parseAddress(text: string): Address | undefined {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]|([\w.-]*)):(\d{1,5})$/.exec(text.trim().toLowerCase()) ?? [];
  if (port === undefined || Number(port) > 65535) return undefined;
  return { host: bracketed ?? plain ?? "", port: Number(port) };
}

export const formatAddress = ({ host, port }: Address): string => `${isIP(host) === 6 ? `[${host}]` : host}:${port}`;

export const addressOfUrl = (url: URL): Address => ({
  host: url.hostname.replace(/^\[|\]$/g, ""),
  port: Number(url.port || (url.protocol === "https:" ? 443 : 80)),
});

export const listenAddress = z
  .string()
  .transform(parsedBy(parseAddress, "expected host:port, such as localhost:4317 or :4317"));

export function inSubnet(host: string, network: string, prefixLength: number): boolean {
  const version = isIP(host);
  if (version === 0 || version !== isIP(network) || !(prefixLength <= (version === 4 ? 32 : 128))) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const subnet = new BlockList();
  subnet.addSubnet(network, prefixLength, family);
  return subnet.check(host, family);
}

export const isLoopback = (host: string): boolean =>
  host === "localhost" || inSubnet(host, "127.0.0.0", 8) || inSubnet(host, "::1", 128);

const isEveryInterface = (host: string): boolean => ["", "0.0.0.0", "::"].includes(host);

/** Clients resolve `localhost` to either of these, whatever this machine's hosts file says. */
export const expandLocalhost = (host: string): string[] => (host === "localhost" ? ["127.0.0.1", "::1"] : [host]);

function isThisMachine(host: string): boolean {
  const interfaces = Object.values(networkInterfaces()).flat();
  return isLoopback(host) || host === hostname().toLowerCase() || interfaces.some((found) => found?.address === host);
}

/** Whether dialling `target` arrives at `listener`, as far as can be told without DNS. */
export function reaches(target: Address, listener: Address): boolean {
  if (target.port !== listener.port) return false;
  // Dialling 0.0.0.0 connects to loopback.
  const host = isEveryInterface(target.host) ? "localhost" : target.host;
  if (isEveryInterface(listener.host)) return isThisMachine(host);
  return expandLocalhost(host).some((dialled) => expandLocalhost(listener.host).includes(dialled));
}
