import { gateSettings } from "../../gate/settings.ts";
import { toolsSection } from "../../sdk/tools/contracts.ts";

/** The top-level sections that the Collector does not have. */
export const OWN_SECTIONS = { tools: toolsSection, gate: gateSettings };
