// deploy/, built by kustomize and checked against the Kubernetes API's own types. No cluster is run: each container's
// program is started here, with the config and environment that its pod would have.
import { execFileSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { describe, expect, test } from "@jest/globals";
import { parse } from "yaml";
import { packageFile } from "../../src/base/util/package.ts";
import { span, traces } from "../support/builders.ts";
import { serve, spanward } from "../support/cli.ts";
import { configFile, shipped, tempDir } from "../support/files.ts";
import { loadTestConfig, TEST_KEY_TEXT } from "../support/pipeline.ts";
import { sinkForTest } from "../support/sink.ts";
import { startCollector } from "./peers/collector.ts";
import { NO_SELF_METRICS } from "./peers/configs.ts";
import { installCollector, installKubernetesCheck } from "./peers/install.ts";
import { freeAddresses } from "./peers/process.ts";
import { encode, send } from "./peers/send.ts";

const check = installKubernetesCheck();
const build = (folder) => JSON.parse(execFileSync(check, [folder], { encoding: "utf8", stdio: "pipe" }));
const objects = build(packageFile("deploy"));
const find = (kinds, name) => objects.find(({ kind, metadata }) => kinds.includes(kind) && metadata.name === name);

/** A workload, its one container, and the config and environment that the container gets. */
function workload(name) {
  const { spec } = find(["Deployment", "StatefulSet"], name);
  const pod = spec.template.spec;
  const [container] = pod.containers;
  const path = container.args[container.args.indexOf("--config") + 1];
  const mount = container.volumeMounts.find(({ mountPath }) => mountPath === dirname(path));
  const { configMap } = pod.volumes.find((volume) => volume.name === mount.name);
  return {
    name,
    spec,
    pod,
    container,
    config: find(["ConfigMap"], configMap.name).data[basename(path)],
    // The key is the one value that comes from a Secret.
    env: Object.fromEntries(container.env.map((one) => [one.name, one.value ?? TEST_KEY_TEXT])),
    port: (portName) => container.ports.find((one) => one.name === portName).containerPort,
  };
}

const [collector, workers, dashboard] = ["otel-collector", "spanward-worker", "spanward-dashboard"].map(workload);

test.each([
  ["a field that the API lacks", "readinessProbe", "readynessProbe", /unknown field .*readynessProbe/],
  ["a value of the wrong type", "periodSeconds: 2", "periodSeconds: 2s", /cannot unmarshal string .*periodSeconds/],
  ["a size that is no quantity", "storage: 10Gi", "storage: 10GiB", /quantities must match/],
  ["a version that is gone", "apps/v1", "apps/v1beta2", /no kind "StatefulSet" is registered/],
  ["a pod that runs as root", "runAsUser: 1000", "runAsUser: 0", /not restricted: .*runAsUser=0/],
])("the check refuses %s", (_fault, right, wrong, message) => {
  const folder = tempDir();
  cpSync(packageFile("deploy"), folder, { recursive: true });
  writeFileSync(
    join(folder, "kubernetes/workers.yaml"),
    shipped("deploy/kubernetes/workers.yaml").replace(right, wrong),
  );

  expect(() => build(folder)).toThrow(message);
});

test("the Collector names every worker, and the workers name the dashboard", () => {
  const portOf = ({ spec }) => find(["Service"], spec.serviceName).spec.ports[0].port;
  const { replicas, serviceName } = workers.spec;

  expect(parse(collector.env.SPANWARD_WORKERS)).toEqual(
    Array.from({ length: replicas }, (_, index) => `${workers.name}-${index}.${serviceName}:${portOf(workers)}`),
  );
  expect(workers.env.DASHBOARD_URL).toBe(`http://${dashboard.spec.serviceName}:${portOf(dashboard)}`);
});

test.each([
  [workers, collector],
  [dashboard, workers],
])("each StatefulSet has a headless Service, and takes data only from the pods before it (%#)", (to, from) => {
  const { clusterIP, ports } = find(["Service"], to.spec.serviceName).spec;
  const [{ port, targetPort }] = ports;

  // A headless Service maps no port to another.
  expect([clusterIP, port]).toEqual(["None", to.port(targetPort)]);
  const { podSelector, ingress } = find(["NetworkPolicy"], to.name).spec;
  const [data, ...others] = ingress;
  expect(podSelector).toEqual(to.spec.selector);
  expect(data).toEqual({ from: [{ podSelector: from.spec.selector }], ports: [{ port: targetPort }] });
  expect(others.map((rule) => rule.ports)).toEqual(to === workers ? [[{ port: "metrics" }]] : []);
});

test.each([collector, workers, dashboard])("$name selects its own pods, and has room for its limiter", (one) => {
  const { labels } = one.spec.template.metadata;
  const limitMib = Number(/^(\d+)Gi$/.exec(one.container.resources.limits.memory)[1]) * 1024;
  const budgetMib = parse(one.config).processors.memory_limiter.limit_mib;

  expect([one.spec.selector.matchLabels, find(["Service"], one.name).spec.selector]).toEqual([labels, labels]);
  // The Collector's limit is on its whole heap, and spanward's on the data alone.
  expect(limitMib).toBeGreaterThan(one === collector ? budgetMib * 1.25 : budgetMib * 1.3 + 250);
});

/** The pod's environment with loopback in place of each address that it listens on, and where each named port now is. */
async function onLoopback({ env, container, port }) {
  const addresses = await freeAddresses(container.ports.length);
  const moved = new Map(
    container.ports.map(({ containerPort }, index) => [`0.0.0.0:${containerPort}`, addresses[index]]),
  );
  const local = Object.fromEntries(Object.entries(env).map(([name, value]) => [name, moved.get(value) ?? value]));
  const metrics = moved.get(`${env.SPANWARD_METRICS_HOST}:${env.SPANWARD_METRICS_PORT}`);
  if (metrics) [local.SPANWARD_METRICS_HOST, local.SPANWARD_METRICS_PORT] = metrics.split(":");
  expect(Object.values(local).filter((value) => value.startsWith("0.0.0.0"))).toEqual([]);
  return { env: local, addressOf: (portName) => moved.get(`0.0.0.0:${port(portName)}`) };
}

async function probeStatuses({ container }, addressOf) {
  const probes = Object.keys(container).flatMap((key) => (key.endsWith("Probe") ? [container[key].httpGet] : []));
  return Promise.all(probes.map(async ({ port, path }) => (await fetch(`http://${addressOf(port)}${path}`)).status));
}

describe.each([workers, dashboard])("$name", (one) => {
  test("its config is valid, with no warning", async () => {
    const { code, stderr } = await spanward(["validate", "--config", configFile(one.config)], {
      env: { ...one.env, SPANWARD_STATE_DIR: tempDir() },
    });

    expect([code, stderr]).toEqual([0, ""]);
  });

  test("its state is on its volume, its key is a Secret, and it has time to stop", async () => {
    const [{ metadata }] = one.spec.volumeClaimTemplates;
    const { service } = await loadTestConfig(one.config, { env: one.env });

    expect(one.container.volumeMounts).toContainEqual({
      name: metadata.name,
      mountPath: dirname(one.env.SPANWARD_STATE_DIR),
    });
    expect(one.container.env.find(({ name }) => name === "SPANWARD_KEY")).toHaveProperty("valueFrom.secretKeyRef");
    expect(one.pod.terminationGracePeriodSeconds * 1000).toBeGreaterThan(service.shutdown_timeout + 10_000);
  });

  test("it listens on its ports, and its probes answer", async () => {
    const [{ env, addressOf }, sink] = [await onLoopback(one), await sinkForTest()];
    const outside = { BACKEND_ENDPOINT: sink.grpcEndpoint, DASHBOARD_URL: sink.url, DASHBOARD_ENDPOINT: "127.0.0.1:0" };
    const server = await serve(one.config, {
      env: { ...env, ...outside, SPANWARD_STATE_DIR: join(tempDir(), "state") },
    });

    for (const { name } of one.container.ports) {
      expect(server.ready[name === "health" ? "health_check.http" : name.replace("-", ".")]).toBe(addressOf(name));
    }
    expect(await probeStatuses(one, addressOf)).toEqual([200, 200, 200]);
    if (one === workers) {
      expect(await (await fetch(`http://${addressOf("metrics")}/metrics`)).text()).toContain(
        "otelcol_exporter_queue_size",
      );
    }
    expect(await server.stop()).toBe(0);
  });
});

test("the Collector takes its config, listens on its ports, and its probes answer", async () => {
  const validate = ["validate", "--config", configFile(collector.config)];
  execFileSync(installCollector(), validate, { env: collector.env, stdio: "pipe" });

  const [{ env, addressOf }, worker] = [await onLoopback(collector), await sinkForTest()];
  const config = parse(collector.config);
  config.service.telemetry = NO_SELF_METRICS;
  const program = await startCollector(config, { ...env, SPANWARD_WORKERS: JSON.stringify([worker.grpcEndpoint]) });
  try {
    await send(addressOf("otlp-http"), encode(traces(span()), "proto"));
    await worker.waitFor(1);

    expect(program.output()).toContain(addressOf("otlp-grpc"));
    expect(await probeStatuses(collector, addressOf)).toEqual([200, 200]);
  } finally {
    await program.stop();
  }
});
