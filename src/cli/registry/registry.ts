// The built-in components.
import { attributesProcessor, resourceProcessor } from "../../../processors/attributes/index.ts";
import { batch } from "../../../processors/batch/index.ts";
import { calibrate } from "../../../processors/calibrate/index.ts";
import { checkSchemas } from "../../../processors/check-schemas/index.ts";
import { classifyLayers } from "../../../processors/classify-layers/index.ts";
import { filter } from "../../../processors/filter/index.ts";
import { groupByTrace } from "../../../processors/group-by-trace/index.ts";
import { logCalls } from "../../../processors/log-calls/index.ts";
import { logSecrets } from "../../../processors/log-calls/secrets.ts";
import { memoryLimiter } from "../../../processors/memory-limiter/index.ts";
import { normalizeGenai } from "../../../processors/normalize-genai/index.ts";
import { redact } from "../../../processors/redact/index.ts";
import { sample } from "../../../processors/sample/index.ts";
import { scrubSecrets } from "../../../processors/scrub-secrets/index.ts";
import { summarizeRun } from "../../../processors/summarize-run/index.ts";
import { trackFlow } from "../../../processors/track-flow/index.ts";
import { validateGenai } from "../../../processors/validate-genai/index.ts";
import { verifyOutcomes } from "../../../processors/verify-outcomes/index.ts";
import { dashboardExporter, dashboardExtension } from "../../dashboard/index.ts";
import type { Registry } from "../../engine/config/config.ts";
import { loadCallRules } from "../../gate/call-rules.ts";
import { gateSettings } from "../../gate/settings.ts";
import { forward } from "../../io/connectors/forward.ts";
import { toolHealth } from "../../io/connectors/tool-health/index.ts";
import { debugExporter } from "../../io/exporters/debug.ts";
import { fileExporter } from "../../io/exporters/file/index.ts";
import { nopExporter } from "../../io/exporters/nop.ts";
import { otlpGrpcExporter } from "../../io/exporters/otlp/grpc.ts";
import { otlpHttpExporter } from "../../io/exporters/otlp/http.ts";
import { vaultExporter } from "../../io/exporters/vault.ts";
import { bearerTokenAuth } from "../../io/extensions/bearer-token-auth.ts";
import { healthCheck } from "../../io/extensions/health-check.ts";
import { kafkaExporter } from "../../io/kafka/exporter.ts";
import { kafkaReceiver } from "../../io/kafka/receiver.ts";
import { otlpReceiver } from "../../io/receivers/otlp/index.ts";
import { HINT_ATTRIBUTES } from "../../sdk/attributes/calls.ts";
import { GATE_ATTRIBUTES } from "../../sdk/attributes/gate.ts";

const defaultChain = [
  scrubSecrets,
  normalizeGenai,
  validateGenai,
  groupByTrace,
  checkSchemas,
  classifyLayers,
  verifyOutcomes,
  calibrate,
  trackFlow,
  summarizeRun,
  redact,
];

export const registry: Registry = {
  receivers: [otlpReceiver, kafkaReceiver],
  processors: [...defaultChain, attributesProcessor, batch, filter, memoryLimiter, resourceProcessor, sample],
  exporters: [
    otlpGrpcExporter,
    otlpHttpExporter,
    kafkaExporter,
    fileExporter,
    debugExporter,
    nopExporter,
    vaultExporter,
    dashboardExporter,
  ],
  connectors: [forward, logCalls, logSecrets, toolHealth],
  extensions: [healthCheck, bearerTokenAuth, dashboardExtension],
  otherAttributes: [...HINT_ATTRIBUTES, ...GATE_ATTRIBUTES],
  defaultChain,
  checkGateSection(value, reader, resolvePath) {
    const settings = reader.read(gateSettings, value, ["gate"]);
    if (settings) loadCallRules(settings, resolvePath, reader.problems);
  },
};
