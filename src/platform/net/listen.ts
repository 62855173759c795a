import { once } from "node:events";
import type { AddressInfo, Server, Socket } from "node:net";
import { errorCode, UserError } from "../../base/util/errors.ts";
import { expandLocalhost, formatAddress, type Address } from "./address.ts";

const CAUSES: Record<string, string> = {
  EADDRINUSE: "the port is in use. Stop the program that holds it, or set another endpoint",
  EACCES: "permission denied. Set an endpoint with a port above 1023",
  EADDRNOTAVAIL: "this machine has no such address. Set an endpoint on localhost or 0.0.0.0",
  ENOTFOUND: "the host name is not known. Set an endpoint on localhost or 0.0.0.0",
};
const NO_IPV6 = ["EADDRNOTAVAIL", "EAFNOSUPPORT"];
const FREE_PORT_ATTEMPTS = 5;

export interface Listener {
  /** `host:port`, with the port that was really bound. */
  readonly address: string;
  /** Takes no more connections. Those that are open stay open. */
  stopAccepting(): void;
  /** Also cuts the open connections. */
  close(): void;
}

async function bind({ host, port }: Address, createServer: () => Server): Promise<Server[]> {
  const servers: Server[] = [];
  // As in the Collector, 0.0.0.0 takes IPv6 clients too, which Node does when it is given no host.
  for (const ip of expandLocalhost(host === "0.0.0.0" ? "" : host)) {
    const first = servers[0];
    const server = createServer().listen({ host: ip || undefined, port: first ? portOf(first) : port });
    try {
      await once(server, "listening");
      servers.push(server);
    } catch (error) {
      if (first && NO_IPV6.includes(errorCode(error))) continue;
      first?.close();
      throw error;
    }
  }
  return servers;
}

const portOf = (server: Server): number => (server.address() as AddressInfo).port;

function toListener(host: string, servers: Server[]): Listener {
  const sockets = new Set<Socket>();
  for (const server of servers) {
    server.on("connection", (socket) => sockets.add(socket.once("close", () => sockets.delete(socket))));
    // A failed accept, as when file descriptors run out, costs that one connection and must not end the process.
    server.on("error", () => {});
  }
  const stopAccepting = () => servers.forEach((server) => server.close());
  return {
    address: formatAddress({ host: host || "0.0.0.0", port: portOf(servers[0]!) }),
    stopAccepting,
    close() {
      stopAccepting();
      for (const socket of sockets) socket.destroy();
    },
  };
}

/** Listens with one server for each address that the host stands for. `owner` names the component in an error. */
export async function listen(owner: string, address: Address, createServer: () => Server): Promise<Listener> {
  for (let attempt = 1; ; attempt++) {
    try {
      return toListener(address.host, await bind(address, createServer));
    } catch (error) {
      const code = errorCode(error);
      // The port that the system picked for IPv4 may be taken on IPv6.
      if (address.port === 0 && code === "EADDRINUSE" && attempt < FREE_PORT_ATTEMPTS) continue;
      throw new UserError(`${owner} cannot listen on ${formatAddress(address)}: ${CAUSES[code] ?? code}.`);
    }
  }
}
