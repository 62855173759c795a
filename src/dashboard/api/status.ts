import { basename } from "node:path";
import { shellWord } from "../../base/text/shell-word.ts";
import { packageFile, VERSION } from "../../base/util/package.ts";
import { FINDINGS } from "../../sdk/attributes/findings.ts";
import { ERROR_REASONS, LAYERS } from "../../sdk/attributes/layers.ts";
import { RUN_VERDICTS } from "../../sdk/attributes/run.ts";
import type { Dashboard } from "../service/dashboard.ts";
import type { Status } from "../views/types.ts";

/** Delivery counts, quiet incidents and labels change with no write here, so the revision also changes this often. */
const MAX_AGE_MS = 30_000;

/** A clone has no `spanward` on the path. */
const command = (): string =>
  basename(process.argv[1] ?? "") === "spanward"
    ? "spanward"
    : `node ${shellWord(packageFile("dist/src/cli/main.js"))}`;

export async function status(dashboard: Dashboard): Promise<Status> {
  const { runs, incidents, context, vault, changes } = dashboard;
  const halts = (await dashboard.gates.get().catch(() => undefined))?.halts() ?? [];
  const openIncidents = incidents.open().length;
  const newestHaltMs = halts.reduce((newest, { atMs }) => Math.max(newest, atMs), 0);
  return {
    version: VERSION,
    traces: runs.size.traces,
    storedBytes: runs.size.bytes,
    openIncidents,
    halts: halts.length,
    revision: [changes, openIncidents, halts.length, newestHaltMs, Math.floor(context.clock() / MAX_AGE_MS)].join("."),
    tracksIncidents: context.typesInUse.has("tool_health"),
    keepsContent: vault.readContent !== undefined,
    command: command(),
    stateDirOption: context.stateDirOption,
    receivers: context.status().receivers,
    vocabulary: {
      verdicts: RUN_VERDICTS,
      layers: [...LAYERS, "undetermined"],
      reasons: ERROR_REASONS,
      findings: FINDINGS,
    },
  };
}
