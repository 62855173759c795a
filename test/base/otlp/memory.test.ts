import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { expect, test } from "@jest/globals";
import { encodeProto } from "../../../src/base/otlp/codec.ts";
import { packageFile } from "../../../src/base/util/package.ts";
import { span, traces } from "../../support/builders.ts";

test("once a request is gone, the codec holds its attribute keys and none of its content", () => {
  const attributes = { "app.known_key": "private-value", map: { "private-key": ["private-element"] } };
  const request = encodeProto(traces(span({ name: "private-name", attributes })));
  const script = `
    import { readFileSync } from "node:fs";
    import { getHeapSnapshot } from "node:v8";
    import { decodeRequest, encodeProto } from "${pathToFileURL(packageFile("dist/src/base/otlp/codec.js"))}";
    (() => void encodeProto(decodeRequest("traces", readFileSync(0), "proto").batch))();
    getHeapSnapshot().pipe(process.stdout);`;

  const heap = execFileSync(process.execPath, ["--input-type=module", "--eval", script], {
    input: request,
    maxBuffer: 2 ** 28,
  });

  expect(heap.toString().match(/app\.known_key|private-(?:value|key|element|name)\b/g)).toEqual(["app.known_key"]);
});
