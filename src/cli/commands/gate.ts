import { setFlagsFromString } from "node:v8";
import type { Command } from "commander";
import { UserError } from "../../base/util/errors.ts";
import { registerControls } from "./gate-controls.ts";
import { registerWrap } from "./gate-wrap.ts";
import { stopRequested } from "./signals.ts";

interface Options {
  config?: string;
  stateDir?: string;
  shadow?: boolean;
  upstream?: string;
  listen?: string;
}

async function serve(command: string[], options: Options): Promise<void> {
  // A host starts a gate for each server, so each must stay small. This has to come before the heap first grows.
  setFlagsFromString("--heap-growing-percent=100");
  const { openGate } = await import("../../gate/open.ts");
  const { upstream, listen } = options;
  if (command.length > 0 && upstream === undefined && listen === undefined) {
    const open = openGate(options, JSON.stringify(command));
    process.exitCode = await (await import("../../gate/mcp/stdio.ts")).serveStdio(command, open, stopRequested());
    return;
  }
  if (command.length > 0 || upstream === undefined || listen === undefined) {
    throw new UserError("name one server: spanward gate -- COMMAND…, or spanward gate --upstream URL --listen ADDRESS");
  }
  const { parseAddress } = await import("../../platform/net/address.ts");
  const [url, address] = [URL.parse(upstream), parseAddress(/^\d+$/.test(listen) ? `localhost:${listen}` : listen)];
  if (!url || !/^https?:$/.test(url.protocol)) throw new UserError("--upstream must be an http:// or https:// URL");
  if (!address) throw new UserError("--listen must be host:port or a port, such as localhost:4320");
  const gate = await openGate(options, url.origin + url.pathname)();
  try {
    await (await import("../../gate/mcp/http.ts")).serveHttp(gate, url, address, stopRequested());
  } finally {
    await gate.close();
  }
}

export function register(program: Command): void {
  const gate = program
    .command("gate")
    .description("stand between an MCP client and its server, and enforce the rules")
    .usage("[options] -- COMMAND… | [options] --upstream URL --listen ADDRESS | <command>")
    .argument("[command...]", "after --, the command that starts a stdio server")
    .option("-c, --config <file>", "the collector's config, or one with only tools and gate (default: none)")
    .option("--upstream <url>", "the endpoint of a Streamable HTTP server")
    .option("--listen <address>", "where to take its clients: host:port, or a port on localhost")
    .option("--shadow", "only record what would have been done")
    .option("--state-dir <folder>", "where gates share their state (default: SPANWARD_STATE_DIR, or the platform's)")
    .action(serve);
  registerWrap(gate);
  registerControls(gate);
}
