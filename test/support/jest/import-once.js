// A Jest transformer that replaces an ES module with the exports of Node's own copy of it. `environment.js` says why.
import { register } from "node:module";
import { pathToFileURL } from "node:url";

register("./typescript.js", import.meta.url);

export const importOnce = (specifier) => import(specifier);

export default {
  async processAsync(_source, path) {
    const url = pathToFileURL(path).href;
    const names = Object.keys(await importOnce(url));
    const locals = names.map((name, index) => `${name}: _${index}`);
    const exported = names.map((name, index) => `_${index} as ${name}`);
    return { code: `const { ${locals} } = await importOnce(${JSON.stringify(url)}); export { ${exported} };` };
  },
};
