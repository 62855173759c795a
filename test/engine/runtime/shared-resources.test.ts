import { expect, test } from "@jest/globals";
import { SharedResources } from "../../../src/engine/runtime/shared-resources.ts";
import { span } from "../../support/builders.ts";

test("equal resources and scopes become one, and others stay apart", () => {
  const spans = ["a", "b", "a"].map((service) => span({ service }));
  spans[2].scope.version = "2";
  new SharedResources().share(spans);

  expect(spans.map(({ resource }) => resource === spans[0].resource)).toEqual([true, false, true]);
  expect(spans.map(({ scope }) => scope === spans[0].scope)).toEqual([true, true, false]);
});

test("a resource is compared once, however many scopes it has", () => {
  const [first, { resource }] = [span(), span()];
  const { attributes } = resource;
  let reads = 0;
  Object.defineProperty(resource, "attributes", { get: () => (reads++, attributes) });
  const readsFor = (scopes) => {
    reads = 0;
    new SharedResources().share([first, ...Array.from({ length: scopes }, () => span({ resource }))]);
    return reads;
  };

  expect(readsFor(50)).toBe(readsFor(1));
});
