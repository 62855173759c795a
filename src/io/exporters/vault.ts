import { z } from "zod";
import { errorCode } from "../../base/util/errors.ts";
import { defineExporter } from "../../sdk/components/exporter.ts";
import type { ContentReader } from "../../sdk/components/extension.ts";
import { byteSize, duration, secret } from "../../sdk/settings/values.ts";
import type { Vault, VaultBatch } from "../vault/vault.ts";

const DASHBOARD = "dashboard";
const MIN_TOKEN_LENGTH = 16;
const MAX_SWEEP_INTERVAL_MS = 60_000;

const reader = z.strictObject({
  token: secret
    .refine(
      (token) => token.reveal() === "" || token.reveal().length >= MIN_TOKEN_LENGTH,
      `a token needs at least ${MIN_TOKEN_LENGTH} characters. Make one with: openssl rand -hex 32`,
    )
    .describe("What this reader gives in `SPANWARD_VAULT_TOKEN`. An empty token turns the reader off."),
  purge: z.boolean().default(false).describe("Whether this reader may also erase."),
});

export const vaultExporter = defineExporter({
  type: "vault",
  description:
    "Keeps full payloads in the state folder: encrypted, for a short time, for named readers, with an audit log.",
  signals: ["traces", "logs"],
  local: true,
  needs: { redact: "no tier holds a secret, and with `tier: full` it removes nothing else" },
  config: z.strictObject({
    retention: duration
      .refine((ms) => ms >= 1000, "too short. Use at least 1s.")
      .prefault("24h")
      .describe("How long data is kept."),
    max_size: byteSize.prefault("1GiB").describe("Past this, the oldest data is deleted."),
    readers: z.record(z.string(), reader).default({}).describe("Who may read, by name."),
    dashboard: z
      .boolean()
      .default(false)
      .describe("Whether the dashboard may show a call's content to holders of its token."),
  }),
  check(config, { inUse }) {
    if (inUse.find(({ type }) => type === "vault")?.config !== config) {
      return [
        { path: [], problem: "a state folder has one vault", fix: "List the same exporter in several pipelines." },
      ];
    }
    if (config.dashboard && !inUse.some(({ kind, type }) => kind === "extension" && type === DASHBOARD)) {
      return [{ path: ["dashboard"], problem: "no dashboard extension is in use", fix: "Add it, or remove this key." }];
    }
    const tokens = Object.values(config.readers).map(({ token }) => token.reveal());
    return Object.keys(config.readers)
      .filter((_, index) => tokens[index] !== "" && tokens.indexOf(tokens[index]!) < index)
      .map((name) => ({
        path: ["readers", name, "token"],
        problem: "two readers share this token",
        fix: "Give each its own.",
      }));
  },
  create({ retention, max_size, readers, dashboard }, context) {
    const { stateDir, keys, clock, logger } = context;
    let vault: Vault | undefined;
    let sweeper: NodeJS.Timeout | undefined;
    const sweep = (): void => {
      try {
        vault?.expire();
      } catch (error) {
        logger.error("could not delete expired data from the vault", { error: errorCode(error) });
      }
    };
    const readForDashboard: ContentReader = (traceId, spanId) => {
      const batches = vault?.readAs(DASHBOARD, { ref: traceId, reason: `to show the call on span ${spanId}` }) ?? [];
      return batches.flatMap((batch) => (batch.signal === "traces" ? batch.items : []));
    };
    return {
      async start() {
        const [{ openVault }, { hashToken }] = await Promise.all([
          import("../vault/open.ts"),
          import("../vault/vault.ts"),
        ]);
        const active = Object.entries(readers)
          .filter(([, { token }]) => token.reveal() !== "")
          .map(([name, { token, purge }]) => ({ name, tokenHash: hashToken(token.reveal()), mayPurge: purge }));
        if (active.length === 0 && !dashboard)
          logger.warn("the vault has no reader with a token, so nobody can read it yet");
        vault = await openVault({ stateDir, keys, clock, create: true });
        vault.configure({ retentionMs: retention, maxBytes: max_size, readers: active });
        if (dashboard) context.extension(DASHBOARD)?.showContentFrom?.(readForDashboard);
        sweep();
        sweeper = setInterval(sweep, Math.min(retention / 10, MAX_SWEEP_INTERVAL_MS));
      },
      send: async ({ batch }) => ({ rejected: vault!.store(batch() as VaultBatch) }),
      async shutdown() {
        clearInterval(sweeper);
        const closing = vault?.close();
        vault = undefined;
        await closing;
      },
    };
  },
});
