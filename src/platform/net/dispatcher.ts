import { Agent, ProxyAgent, type Dispatcher } from "undici";
import { addressOfUrl } from "./address.ts";
import { proxyFromEnvironment } from "./proxy.ts";

/** The connections to a URL, through the proxy that the environment names for it, if any. */
export function dispatcherFor(url: URL, options: Agent.Options = {}): Dispatcher {
  const uri = proxyFromEnvironment(url.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY", addressOfUrl(url));
  return uri ? new ProxyAgent({ ...options, uri, proxyTunnel: false }) : new Agent(options);
}
