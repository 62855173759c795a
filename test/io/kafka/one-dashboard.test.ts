import { expect, test } from "@jest/globals";
import { parse } from "yaml";
import { agentSpan, mcpSpan, thrown } from "../../support/agent-spans.ts";
import { traceIdOf, traces } from "../../support/builders.ts";
import { startCollector } from "../../support/collector.ts";
import { ANY_PORTS } from "../../support/configs.ts";
import { askDashboard } from "../../support/dashboard.ts";
import { eventually } from "../../support/eventually.ts";
import { shipped } from "../../support/files.ts";

const workerYaml = shipped("pipelines/tool-health.yaml");
const dashboardYaml = shipped("deploy/dashboard.yaml");

test("with the shipped pipelines, one cause that two workers see is one incident", async () => {
  const anyPort = "127.0.0.1:0";
  const central = await startCollector(dashboardYaml, {
    env: { SPANWARD_HTTP_ENDPOINT: anyPort, DASHBOARD_ENDPOINT: anyPort },
  });
  const config = { ...parse(workerYaml), receivers: { otlp: ANY_PORTS } };
  await Promise.all(
    [1, 2].map(async (number) => {
      const worker = await startCollector(config, { env: { BACKEND_URL: central.url } });
      const root = agentSpan({ traceId: traceIdOf(number) });
      const call = mcpSpan("client", "get_order", { parent: root, ...thrown("Error", "connect ECONNREFUSED") });
      await worker.post(traces(root, call));
      await worker.stop();
    }),
  );
  const ask = (path) => askDashboard(central, path);
  await eventually(async () => (await ask("runs")).items.length === 2);
  await eventually(async () => (await ask("incidents")).items[0]?.calls === 2);

  expect((await ask("incidents")).items).toMatchObject([{ layer: "transport", code: "ECONNREFUSED", runs: 2 }]);
  expect((await ask("runs")).items.map(({ verdict }) => verdict)).toEqual(["failed", "failed"]);
  expect(await ask("tools")).toMatchObject({ items: [], whyNone: expect.stringContaining("run spanward learn there") });
  await central.stop();
});
