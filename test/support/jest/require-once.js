// As `import-once.js`, for CommonJS libraries.
import { createRequire } from "node:module";

export const requireOnce = createRequire(import.meta.url);

export default {
  process: (_source, path) => ({ code: `module.exports = requireOnce(${JSON.stringify(path)});` }),
};
