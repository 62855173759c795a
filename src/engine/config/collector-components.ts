// What to tell someone whose Collector config names a component that we lack.
import { suggest } from "../../base/text/suggest.ts";
import type { Section } from "./config.ts";

const IN_FRONT = "Keep it in a Collector in front of spanward, which sends its data here with an otlp_grpc exporter";
const BEHIND = "Keep it in a Collector behind spanward, and send that Collector the scrubbed data with otlp_grpc";
const BEFORE_REDACT = `${IN_FRONT}. To let the attributes that it adds leave, list them under redact's allow`;

const USUAL_PLACE: Record<Section, string> = {
  receivers: IN_FRONT,
  processors: IN_FRONT,
  exporters: BEHIND,
  connectors: BEHIND,
  extensions: "Keep it in a Collector beside spanward, with the component that uses it",
};

/** The Collector's common types, without the underscores that newer releases put in their names. */
const ADVICE: Record<Section, readonly [types: string, advice: string][]> = {
  receivers: [["jaeger zipkin prometheus filelog hostmetrics kubeletstats k8scluster k8sobjects statsd", IN_FRONT]],
  processors: [
    ["k8sattributes", `${BEFORE_REDACT}. Only there does it see the sender's address`],
    ["resourcedetection", BEFORE_REDACT],
    ["transform", `${IN_FRONT}, so that what it writes is scrubbed. Statements that read verdicts go in one behind`],
    [
      "tailsampling probabilisticsampler",
      `${BEHIND}, so that every run is judged first. Or use sample, which keeps flagged runs`,
    ],
    ["cumulativetodelta deltatocumulative metricstransform groupbyattrs span", BEHIND],
    ["redaction", "Use scrub_secrets and redact in its place, with its blocked_values as rules of scrub_secrets"],
  ],
  exporters: [
    ["loadbalancing", "Keep it in a Collector in front of several spanward processes, as deploy/collector.yaml does"],
    ["logging", "Use debug, which replaced it in the Collector too"],
    ["jaeger", "Use otlp_grpc, as Jaeger takes OTLP on port 4317"],
    ["prometheus prometheusremotewrite zipkin loki datadog elasticsearch clickhouse awss3 awsxray", BEHIND],
  ],
  connectors: [["spanmetrics servicegraph count routing failover", BEHIND]],
  extensions: [
    ["pprof zpages memoryballast", "It serves only the Collector that runs it. Keep it there, and leave it out here"],
    ["filestorage", "Queues are on disk already. Leave it out here, and give its volume to --state-dir"],
    [
      "basicauth",
      "For an exporter, set the header Authorization: Basic …. For a receiver, use bearertokenauth, or keep it in a Collector in front of spanward",
    ],
    ["oidc", `${IN_FRONT}. Guard the receiver here with bearertokenauth`],
    ["oauth2client sigv4auth googleclientauth headerssetter", `${BEHIND}. The exporter that uses it goes there too`],
  ],
};

export function adviceOn(section: Section, type: string): string | undefined {
  const advice = ADVICE[section].find(([types]) => types.split(" ").includes(type.replaceAll("_", "")))?.[1];
  return advice && `${advice}.`;
}

/** The fix for a type that we do not know. It never says to remove a component, which may be what protects the data. */
export function fixForUnknown(section: Section, type: string, ours: readonly string[]): string {
  const hint = suggest(type, ours);
  if (hint.startsWith("Did")) return hint;
  return `Use one of: ${ours.join(", ")}. Is it the Collector's? ${USUAL_PLACE[section]}.`;
}
