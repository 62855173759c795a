// The dashboard extension and its exporter. The API and the stores are loaded only when they are first used.
import type { RequestListener } from "node:http";
import { z } from "zod";
import { countItems, type Batch } from "../base/model/batch.ts";
import { errorCode, UserError } from "../base/util/errors.ts";
import { isLoopback, type Address } from "../platform/net/address.ts";
import { listen, type Listener } from "../platform/net/listen.ts";
import { checkTls, httpServer } from "../platform/net/tls.ts";
import type { Problem } from "../sdk/components/definition.ts";
import { defineExporter } from "../sdk/components/exporter.ts";
import { defineExtension, type Extension } from "../sdk/components/extension.ts";
import type { Dashboard, VaultLink } from "./service/dashboard.ts";
import { dashboardSettings } from "./service/settings.ts";
import { ownToken } from "./service/token.ts";

const TYPE = "dashboard";
const DEFAULT_ADDRESS = { host: "localhost", port: 4319 };

interface DashboardExtension extends Extension {
  /** `body` is the batch, encoded. Resolves to false if it could not be stored. */
  store(batch: Batch, body: Uint8Array): Promise<boolean>;
}

export const dashboardExtension = defineExtension({
  type: TYPE,
  description: "Serves the dashboard and its API, keeps incidents and calls their webhook.",
  config: dashboardSettings,
  check({ endpoint, token, tls }, view) {
    const problems: Problem[] = checkTls(tls, view);
    if (view.inUse.some(({ kind, type, id }) => kind === "extension" && type === TYPE && id !== TYPE)) {
      problems.push({ path: [], problem: "a state folder has one dashboard", fix: `Name it ${TYPE}, with no suffix.` });
    }
    if (endpoint && !isLoopback(endpoint.host) && !token) {
      const fix = "Add token: ${env:SPANWARD_DASHBOARD_TOKEN}, or listen on localhost.";
      problems.push({ path: ["endpoint"], problem: "beyond loopback, the dashboard needs a token", fix });
    }
    return problems;
  },
  create(settings, context): DashboardExtension {
    const { logger } = context;
    const { endpoint, tls } = settings;
    const vault: VaultLink = {};
    let token = "";
    let listener: Listener | undefined;
    /** Undefined where the store cannot be opened. The collector runs on without it. */
    let opened: Promise<Dashboard | undefined> = Promise.resolve(undefined);

    const handle: RequestListener = (request, response) =>
      void import("./api/server.ts")
        .then(({ respond }) => respond(request, response, { settings, token, logger, opened }))
        .catch(() => response.destroy());
    const listenOn = (address: Address): Promise<Listener> =>
      listen(`Extension ${context.id}`, address, () => httpServer(tls, context, handle));

    return {
      async start() {
        token = settings.token?.reveal() ?? ownToken(context.stateDir, logger);
        listener = await (endpoint
          ? listenOn(endpoint)
          : listenOn(DEFAULT_ADDRESS).catch(() => listenOn({ ...DEFAULT_ADDRESS, port: 0 })));
        // Checking a large file takes seconds, for which the collector does not wait.
        opened = import("./service/dashboard.ts")
          .then(({ Dashboard }) => Dashboard.open(settings, context, vault))
          .catch((error: unknown) => {
            const reason = error instanceof UserError ? error.message : errorCode(error);
            logger.error("the dashboard cannot open its store, and stays empty", { error: reason });
            return undefined;
          });
        const signIn = settings.token ? "" : `/#/?token=${encodeURIComponent(token)}`;
        logger.info("the dashboard is open", { url: `${tls ? "https" : "http"}://${listener.address}${signIn}` });
      },
      showContentFrom: (read) => void (vault.readContent = read),
      addresses: (): Record<string, string> => (listener ? { http: listener.address } : {}),
      store: async (batch, body) => (await opened)?.store(batch, body) ?? false,
      async shutdown() {
        listener?.close();
        const closing = opened;
        opened = Promise.resolve(undefined);
        await (await closing)?.close();
      },
    };
  },
});

export const dashboardExporter = defineExporter({
  type: TYPE,
  description: "Feeds the `dashboard` extension with traces, and with the logs of `tool_health` for its incidents.",
  signals: ["traces", "logs"],
  local: true,
  needs: { redact: "the dashboard stores only what redact let through" },
  config: z.strictObject({}),
  check(_config, { inUse }) {
    if (inUse.some(({ kind, type }) => kind === "extension" && type === TYPE)) return [];
    const fix = `Add "${TYPE}:" under extensions, and list it under service.extensions.`;
    return [{ path: [], problem: "no dashboard extension is in use", fix }];
  },
  create: (_config, context) => ({
    // What cannot be stored is dropped and counted. Left to wait, it would fill the queue and push senders back.
    async send({ batch, body }) {
      const data = batch();
      const isStored = await (context.extension(TYPE) as DashboardExtension).store(data, body);
      return { rejected: isStored ? 0 : countItems(data) };
    },
  }),
});
