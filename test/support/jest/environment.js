// Jest gives each test file a new VM context, in which it would load and warm up all of the product again. Instead, Node
// loads the product once in each worker, outside that context, and `import-once.js` hands it to the tests. A test's own
// `process` and timers therefore do not reach the product: inject a clock, or use `productGlobals`.
import { AsyncLocalStorage } from "node:async_hooks";
import { setFlagsFromString } from "node:v8";
import { runInContext } from "node:vm";
import { TestEnvironment } from "jest-environment-node";
import { importOnce } from "./import-once.js";
import { requireOnce } from "./require-once.js";

// Each file's new objects make V8 optimize the product again, and with inlining that costs more than it gains.
setFlagsFromString("--no-turbo-inlining");

/** The tests use the product's copies of these classes, so that `instanceof` and `toEqual` work across the two. */
const SHARED = { Date, Error, Map, RangeError, Set, SyntaxError, TypeError };

/** In a VM context, reading a property of the global object is slow. As variables, these cost what they do elsewhere. */
const OWN = "Array ArrayBuffer BigInt Boolean Buffer JSON Math Number Object Promise Reflect String Symbol Uint8Array";

// Jest makes an AsyncLocalStorage for each file, and never disables it. Node 20 copies every one that is enabled into
// each new promise, so a worker would get slower with every file, and keep all of their contexts in memory.
const storages = new Set();
const { run } = AsyncLocalStorage.prototype;
AsyncLocalStorage.prototype.run = function (...args) {
  storages.add(this);
  return run.apply(this, args);
};

export default class extends TestEnvironment {
  constructor(...settings) {
    super(...settings);
    const own = Object.fromEntries(OWN.split(" ").map((name) => [name, this.global[name]]));
    const values = { ...own, ...SHARED, importOnce, requireOnce, productGlobals: globalThis };
    const names = Object.keys(values).join();
    runInContext(`let ${names}; (values) => ({ ${names} } = values);`, this.getVmContext())(values);
  }

  async teardown() {
    for (const storage of storages) storage.disable();
    storages.clear();
    await super.teardown();
  }
}
