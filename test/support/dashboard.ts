// The dashboard extension in this process, on a loopback port and a clock that the test moves.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { encodeProto } from "../../src/base/otlp/codec.ts";
import { dashboardExtension } from "../../src/dashboard/index.ts";
import { afterTest } from "./after-test.ts";
import { START_MS } from "./builders.ts";
import { tempDir } from "./files.ts";
import { TEST_KEY } from "./pipeline.ts";

/** The header that lets a request change something. */
export const signedIn = (stateDir) => ({
  authorization: `Bearer ${readFileSync(join(stateDir, "dashboard-token"), "utf8").trim()}`,
});

export async function startDashboard(
  settings = {},
  { stateDir = tempDir(), keys = [TEST_KEY], nowMs = START_MS } = {},
) {
  const logged = [];
  const log = (message) => logged.push(message);
  const extension = dashboardExtension.create(
    dashboardExtension.config.parse({ endpoint: "127.0.0.1:0", ...settings }),
    {
      id: "dashboard",
      logger: { debug: log, info: log, warn: log, error: log },
      clock: () => nowMs,
      key: keys[0],
      keys,
      stateDir,
      typesInUse: new Set(["tool_health"]),
      status: () => ({ running: true, receivers: {}, destinations: [] }),
    },
  );
  afterTest(() => extension.shutdown());
  await extension.start();
  const url = `http://${extension.addresses().http}`;
  const call = (path, method = "GET") =>
    fetch(`${url}/api/${path}`, { method, headers: method === "POST" && !settings.token ? signedIn(stateDir) : {} });
  return {
    url,
    stateDir,
    logged,
    call,
    get: async (path) => (await call(path)).json(),
    store: (batch) => extension.store(batch, encodeProto(batch)),
    advance: (ms) => (nowMs += ms),
    stop: () => extension.shutdown(),
  };
}

/** What the dashboard of a running collector answers. */
export const askDashboard = async ({ ready }, path) =>
  (await fetch(`http://${ready["dashboard.http"]}/api/${path}`)).json();
