import { expect, test } from "@jest/globals";
import { descendJson, findJson, mapJson, pathOf, sumOverValue, walkJson } from "../../../src/base/json/walk.ts";

const order = { id: 7, lines: [{ sku: "a" }, { sku: "b" }], note: null };

function visited(answer = (_node): any => undefined) {
  const paths: string[] = [];
  walkJson(order, (node) => {
    paths.push(pathOf(node).join("."));
    return answer(node);
  });
  return paths;
}

test("every value is visited in written order, parents first", () => {
  expect(visited()).toEqual(["", "id", "lines", "lines.0", "lines.0.sku", "lines.1", "lines.1.sku", "note"]);
});

test("skip leaves out the children, and stop all that follows", () => {
  expect(visited(({ key }) => (key === "lines" ? "skip" : undefined))).toEqual(["", "id", "lines", "note"]);
  expect(visited(({ value }) => (value === "a" ? "stop" : undefined)).at(-1)).toBe("lines.0.sku");
});

test("a list's item has the list's name", () => {
  expect(findJson(order, ({ index }) => index === 1)).toMatchObject({ key: "lines", depth: 2, value: { sku: "b" } });
  expect(findJson(order, ({ key }) => key === "price")).toBeUndefined();
  expect(findJson(undefined, () => true)).toBeUndefined();
});

test("descendJson hands each value what its parent's visit returned", () => {
  const seen: string[] = [];
  descendJson(order, "$", ({ key, index }, above) => {
    const path = index === undefined ? `${above}${key && "."}${key}` : `${above}[${index}]`;
    seen.push(path);
    return index === 0 ? undefined : path;
  });
  expect(seen).toEqual(["$", "$.id", "$.lines", "$.lines[0]", "$.lines[1]", "$.lines[1].sku", "$.note"]);
});

test("mapJson changes a copy, and keeps a field named __proto__", () => {
  const text = '{"sku":["a"],"__proto__":{"sku":"b"},"other":"c"}';
  const source = JSON.parse(text);
  const upper = mapJson(source, (value, { key }) =>
    key === "sku" && typeof value === "string" ? value.toUpperCase() : value,
  );
  expect(JSON.stringify(upper)).toBe('{"sku":["A"],"__proto__":{"sku":"B"},"other":"c"}');
  expect(JSON.stringify(source)).toBe(text);
});

test("mapJson tells each value its path", () => {
  const paths = mapJson(order, (value, node) => (typeof value === "string" ? pathOf(node).join(".") : value));
  expect(paths).toEqual({ ...order, lines: [{ sku: "lines.0.sku" }, { sku: "lines.1.sku" }] });
});

test("sumOverValue measures every member of an attribute value once, and bytes as one value", () => {
  const value = new Map([
    ["ids", [1n, 2n]],
    ["raw", Uint8Array.of(1, 2, 3)],
  ]);
  const keys: unknown[] = [];
  expect(sumOverValue(value, (_member, key) => (keys.push(key), 2))).toBe(10);
  expect(keys).toEqual([undefined, "ids", 0, 1, "raw"]);
});
