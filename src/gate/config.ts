import type { z } from "zod";
import { isJsonObject, type Json, type JsonObject } from "../base/json/json.ts";
import { globMatcher } from "../base/text/glob.ts";
import { suggest } from "../base/text/suggest.ts";
import type { Environment } from "../base/util/environment.ts";
import { ConfigFile, readConfigFile } from "../engine/config/config-file.ts";
import { typeOf } from "../engine/config/config.ts";
import { loadPolicy, policyReads, policySettings, type Policy } from "../judge/calibration/policy.ts";
import { under, type Problem } from "../sdk/components/definition.ts";
import { ToolContracts, toolsSection } from "../sdk/tools/contracts.ts";
import { loadCallRules, type CallRules } from "./call-rules.ts";
import { gateSettings, type GateSettings } from "./settings.ts";

export interface GateConfig {
  readonly settings: GateSettings;
  readonly tools: ToolContracts;
  readonly policy: Policy;
  /** The `learn` setting of `calibrate`. */
  readonly learns: boolean;
  readonly rules: CallRules;
  isDenied(tool: string): boolean;
  isAllowed(tool: string): boolean;
  /** The user wrote contracts or block rules, and so counts on halts. */
  readonly mayHalt: boolean;
  /** A rule that gives results their tier reads `flows` or `findings`. */
  readonly judgesFlows: boolean;
  readonly resolvePath: (path: string) => string;
}

const mapOf = (value: unknown): JsonObject => (isJsonObject(value) ? value : {});

function toolLists({ allow, deny }: GateSettings): Pick<GateConfig, "isDenied" | "isAllowed"> {
  // Some servers ignore the case of a tool's name.
  const denied = deny.map((pattern) => globMatcher(pattern.toLowerCase()));
  const allowed = (allow ?? ["*"]).map(globMatcher);
  return {
    isDenied: (tool) => denied.some((matches) => matches(tool.toLowerCase())),
    isAllowed: (tool) => allowed.some((matches) => matches(tool)),
  };
}

/** Verifiers run only in the collector, and may name variables that only it has. */
function withoutVerifiers(tools: Json | undefined): unknown {
  if (!isJsonObject(tools)) return tools;
  const entries = Object.entries(tools).map(([name, contract]) => [
    name,
    isJsonObject(contract) ? { ...contract, verify: undefined } : contract,
  ]);
  return Object.fromEntries(entries);
}

/** The `calibrate` processor that the collector runs. Undefined where it has none, or one with default settings. */
function calibrateId(root: JsonObject, chosen: string | undefined, problems: Problem[]): string | undefined {
  const defined = Object.keys(mapOf(root.processors)).filter((id) => typeOf(id) === "calibrate");
  const pipelines = Object.values(mapOf(mapOf(root.service).pipelines));
  const listed = pipelines.flatMap((pipeline) => mapOf(pipeline).processors);
  const inUse = defined.filter((id) => listed.includes(id));
  const candidates = inUse.length > 0 ? inUse : defined;
  if (chosen === undefined ? candidates.length <= 1 : defined.includes(chosen)) return chosen ?? candidates[0];
  const [problem, fix] =
    chosen === undefined
      ? ["there are several calibrate processors", `Name the one that the gate follows: ${candidates.join(" or ")}.`]
      : ["this is not a calibrate processor", suggest(chosen, defined)];
  problems.push({ path: ["gate", "calibrate"], problem, fix });
  return undefined;
}

/** Reads `gate`, `tools` and the `calibrate` processor. The rest may need what only the collector has. */
export function loadGateConfig(file: string | undefined, env: Environment): GateConfig {
  const config = new ConfigFile(file ?? "default config", file === undefined ? "" : readConfigFile(file), env);
  const { reader, substitution, resolvePath } = config;
  const { problems } = reader;
  const read = <T>(schema: z.ZodType<T>, value: unknown, ...path: string[]): T | undefined =>
    reader.read(schema, substitution.apply(value, path), path);

  const root = mapOf(config.readRoot(config.source.value));
  const settings = read(gateSettings, root.gate, "gate");
  const tools = new ToolContracts(read(toolsSection, withoutVerifiers(root.tools), "tools"));
  const id = calibrateId(root, settings?.calibrate, problems) ?? "calibrate";
  const calibrate = read(policySettings, mapOf(root.processors)[id], "processors", id);
  const policy =
    calibrate && loadPolicy(calibrate, resolvePath, (one) => problems.push(...under(["processors", id], [one])));
  const rules = settings && loadCallRules(settings, resolvePath, problems);

  config.throwIfInvalid();
  if (!settings || !policy || !rules) throw new Error("A section could not be read, and no problem was reported.");
  const hasBlockRules = Object.keys(mapOf(mapOf(root.processors)[id])).some((key) => key.startsWith("block"));
  const mayHalt = tools.entries.size > 0 || hasBlockRules || settings.enforce === "all";
  const judgesFlows = policyReads(policy, "flows") || policyReads(policy, "findings");
  const lists = toolLists(settings);
  return { settings, tools, policy, learns: calibrate.learn, rules, ...lists, mayHalt, judgesFlows, resolvePath };
}
