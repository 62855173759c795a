import { expect, test } from "@jest/globals";
import fc from "fast-check";
import { parseAddress, reaches } from "../../../src/platform/net/address.ts";
import { proxyFromEnvironment } from "../../../src/platform/net/proxy.ts";
import { encodeStatus, retryDelayMs } from "../../../src/platform/net/rpc-status.ts";

test.each([
  [":4317", { host: "", port: 4317 }],
  [" LocalHost:0 ", { host: "localhost", port: 0 }],
  ["[::1]:4317", { host: "::1", port: 4317 }],
  ["otel_collector.svc:4317", { host: "otel_collector.svc", port: 4317 }],
  ["localhost", undefined],
  ["localhost:65536", undefined],
  ["::1:4317", undefined],
  ["http://localhost:4318", undefined],
])("the address %j is %j", (written, address) => {
  expect(parseAddress(written)).toEqual(address);
});

test.each([
  ["127.0.0.1:1", "localhost:1", true],
  ["[::1]:1", "localhost:1", true],
  ["localhost:1", "0.0.0.0:1", true],
  ["0.0.0.0:1", "127.0.0.1:1", true],
  ["127.0.0.2:1", ":1", true],
  ["collector:1", "collector:1", true],
  ["127.0.0.2:1", "localhost:1", false],
  ["localhost:2", "localhost:1", false],
  ["backend.test:1", "0.0.0.0:1", false],
])("dialling %s reaches a listener on %s: %s", (target, listener, expected) => {
  expect(reaches(parseAddress(target), parseAddress(listener))).toBe(expected);
});

test.each([
  ["a.corp.test:443", "", true],
  ["a.corp.test:443", "*", false],
  ["a.corp.test:443", "x.test, CORP.test", false],
  ["a.corp.test:443", ".corp.test", false],
  ["a.corp.test:443", "*.corp.test:443", false],
  ["a.corp.test:443", "corp.test:80", true],
  ["notcorp.test:443", "corp.test,", true],
  ["192.0.2.7:443", "192.0.2.0/24", false],
  ["192.0.2.7:443", "198.51.100.0/24,192.0.2.0/99,::/0", true],
  ["[2001:db8::1]:443", "2001:db8::/32", false],
  ["localhost:443", "", false],
  ["[::1]:443", "", false],
])("%s with no_proxy=%j uses the proxy: %s", (target, no_proxy, proxied) => {
  const proxy = proxyFromEnvironment("HTTPS_PROXY", parseAddress(target), { https_proxy: "proxy.test:3128", no_proxy });

  expect(proxy).toBe(proxied ? "http://proxy.test:3128" : undefined);
});

test("a retry delay survives encoding, and any other bytes give a usable delay or none", () => {
  fc.assert(
    fc.property(fc.nat(), fc.string(), fc.uint8Array(), (delayMs, message, noise) => {
      expect(retryDelayMs(encodeStatus(14, message, delayMs))).toBe(delayMs);
      expect(retryDelayMs(noise) ?? 0).toBeGreaterThanOrEqual(0);
    }),
    { seed: 1 },
  );
});
