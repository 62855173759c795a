// Jest runs tests in a VM context, where each use of a global such as `Map` goes through a slow interceptor. Declaring
// them as constants of the context avoids that. Timers and `Date` are left out, since fake timers replace them.
import { runInContext } from "node:vm";
import { TestEnvironment } from "jest-environment-node";

const GLOBALS = `Array, ArrayBuffer, BigInt, Boolean, Buffer, DataView, Error, JSON, Map, Math, Number, Object, Promise, RegExp,
  Set, String, Symbol, Uint8Array, WeakMap, parseInt`;

export default class extends TestEnvironment {
  constructor(...settings) {
    super(...settings);
    runInContext(`const { ${GLOBALS} } = globalThis;`, this.getVmContext());
  }
}
