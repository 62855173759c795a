import { expect, test } from "@jest/globals";
import { logRecord, logs, span, traces } from "../support/builders.ts";
import { serve } from "../support/cli.ts";
import { httpTo, relayConfig } from "../support/configs.ts";
import { sinkForTest } from "../support/sink.ts";

const KEY = `sk-ant-api03-${"aB3x9".repeat(4)}${"Qz7Lm".repeat(4)}`;

test("a very large item is scrubbed like a small one, while other requests are answered", async () => {
  const sink = await sinkForTest();
  const processors = { scrub_secrets: { rules: [{ name: "badge", pattern: "BADGE-\\d+" }] } };
  const config = relayConfig(
    { otlp_http: httpTo(sink) },
    { processors, extensions: { health_check: { endpoint: "127.0.0.1:0" } } },
  );
  config.service.extensions = ["health_check"];
  config.service.pipelines.logs.processors = ["scrub_secrets"];
  const server = await serve(config);
  const ending = ` ${KEY} BADGE-42`;
  const withText = (name, text) => span({ name, attributes: { text, nested: { password: "hunter2hunter2" } } });

  const large = server.post(traces(withText("large", '"k": "v", '.repeat(300_000) + ending)));
  await server.post(traces(withText("small", ending)));
  await sink.waitFor(1);
  expect((await fetch(`http://${server.ready["health_check.http"]}/`)).status).toBe(200);
  expect([
    (await large).status,
    (await server.post(logs(logRecord({ body: "a.".repeat(600_000) + ending })))).status,
    (await server.post(logs(logRecord({ body: "a.".repeat(600_000) })))).status,
  ]).toEqual([200, 200, 200]);
  await server.stop();

  const [small, big] = sink.spans();
  const scrubbedEnding = small.attributes.get("text");
  expect([small.name, scrubbedEnding]).toEqual([
    "small",
    expect.stringMatching(/^ \[secret:anthropic:\w+\] \[secret:badge:\w+\]$/),
  ]);
  expect([big.attributes.get("text"), sink.logs()[0].body].map((text) => text.slice(-scrubbedEnding.length))).toEqual([
    scrubbedEnding,
    scrubbedEnding,
  ]);
  expect(sink.logs()[1].body).toBe("a.".repeat(600_000));
  expect([...big.attributes].slice(1)).toEqual([...small.attributes].slice(1));
});
