// CPU per span of each tier on the captured corpus, with secrets already scrubbed as in the default chain.
import { redact } from "../../dist/processors/redact/index.js";
import { MasterKey } from "../../dist/src/base/keys/key.js";
import { ToolContracts } from "../../dist/src/sdk/tools/contracts.js";
import { corpusSources } from "../support/corpus.ts";

const ROUNDS = 9;

const context = {
  id: "redact",
  key: new MasterKey("a key that is only for this benchmark"),
  tools: new ToolContracts(),
  counter: () => () => {},
  typesInUse: new Set(),
  upstream: new Set(["scrub_secrets"]),
  knownAttributes: redact.writes,
  writtenAttributes: redact.writes,
};

const sources = corpusSources();
const freshSpans = () =>
  sources.flatMap(({ batches }) => batches().flatMap(({ signal, items }) => (signal === "traces" ? items : [])));

for (const tier of ["metadata", "structured"]) {
  const stage = redact.create(redact.config.parse({ tier }), context);
  let count = 0;
  const rounds = Array.from({ length: ROUNDS }, () => {
    const spans = freshSpans();
    count = spans.length;
    const before = process.cpuUsage();
    for (const span of spans) stage.span(span);
    const { user, system } = process.cpuUsage(before);
    return (user + system) / count;
  });
  const median = rounds.sort((a, b) => a - b)[ROUNDS >> 1];
  console.log(`${tier}: ${median.toFixed(1)} µs of CPU per span (median of ${ROUNDS} rounds of ${count} spans)`);
}
