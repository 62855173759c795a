// Jest gives each test file a new VM context, in which it would load and warm up all of the product again. Instead, Node
// loads the product once in each worker, outside that context, and `import-once.js` hands it to the tests. A test's own
// `process` and timers therefore do not reach the product: inject a clock, or use `productGlobals`.
import { runInContext } from "node:vm";
import { TestEnvironment } from "jest-environment-node";
import { importOnce } from "./import-once.js";
import { requireOnce } from "./require-once.js";

/** The tests use the product's copies of these classes, so that `instanceof` and `toEqual` work across the two. */
const SHARED = { Date, Error, Map, RangeError, Set, SyntaxError, TypeError };

/** In a VM context, reading a property of the global object is slow. As variables, these cost what they do elsewhere. */
const OWN = "Array ArrayBuffer BigInt Boolean Buffer JSON Math Number Object Promise Reflect String Symbol Uint8Array";

export default class extends TestEnvironment {
  constructor(...settings) {
    super(...settings);
    const own = Object.fromEntries(OWN.split(" ").map((name) => [name, this.global[name]]));
    const values = { ...own, ...SHARED, importOnce, requireOnce, productGlobals: globalThis };
    const names = Object.keys(values).join();
    runInContext(`let ${names}; (values) => ({ ${names} } = values);`, this.getVmContext())(values);
  }
}
