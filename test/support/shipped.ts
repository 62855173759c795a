// The configs that the project ships, for tests that run them as they are.
import { readFileSync } from "node:fs";
import { packageFile } from "../../src/base/util/package.ts";

export const shipped = (path) => readFileSync(packageFile(path), "utf8");

/** The environment that puts a shipped config's receiver on loopback ports that the system chooses. */
export const ON_ANY_PORTS = { SPANWARD_GRPC_ENDPOINT: "127.0.0.1:0", SPANWARD_HTTP_ENDPOINT: "127.0.0.1:0" };
