import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { expect, test } from "@jest/globals";
import { packageFile } from "../../../src/base/util/package.ts";

const built = (path) => JSON.stringify(pathToFileURL(packageFile(`dist/src/${path}`)));

test("a key that was cut from a payload does not keep the payload in memory", () => {
  const script = `
    import { newResource, newScope } from ${built("base/model/common.js")};
    import { newSpan } from ${built("base/model/span.js")};
    import { encodeProto } from ${built("base/otlp/codec.js")};
    const liveBytes = () => (gc(), process.memoryUsage().heapUsed);
    const before = liveBytes();
    for (let index = 0; index < 40; index++) {
      const span = newSpan(newResource(), newScope("test"));
      span.attributes.set(Buffer.alloc(500_000, "key" + index).toString().slice(0, 40), true);
      encodeProto({ signal: "traces", items: [span] });
    }
    console.log(liveBytes() - before);`;
  const grownBytes = execFileSync(process.execPath, ["--expose-gc", "--input-type=module", "--eval", script]);

  expect(parseInt(grownBytes.toString())).toBeLessThan(5_000_000);
});
