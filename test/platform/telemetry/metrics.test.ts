import { expect, test } from "@jest/globals";
import { SelfMetrics } from "../../../src/platform/telemetry/metrics.ts";

test("counters of one name add up by label, and a stage's mistake fails there and not at the scrape", async () => {
  const metrics = new SelfMetrics();
  const [first, second] = [1, 2].map(() => metrics.counter("cups", "Cups poured.", ["tea"]));
  first({ tea: "green" }, 2);
  second({ tea: "green" });
  second({ tea: "black" });

  expect(() => metrics.counter("cups", "Cups poured.", ["size"])).toThrow("other labels");
  expect(() => metrics.counter("tea cups", "Cups poured.", [])).toThrow("underscores");
  expect(() => first({ tea: "green" }, -1)).toThrow("only grow");
  expect(await (await metrics.scrape()).metrics()).toContain('cups{tea="green"} 3\ncups{tea="black"} 1');
});
