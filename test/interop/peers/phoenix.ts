import { randomBytes } from "node:crypto";
import { tempDir } from "../../support/files.ts";
import { installPhoenix, interopFile } from "./install.ts";
import { freeAddresses, startProgram } from "./process.ts";

// On import, so that a first install does not count against a test's time limit.
const python = installPhoenix();

const newSecret = () => `a1${randomBytes(16).toString("hex")}`;
const portOf = (address: string) => address.split(":")[1];

/** Runs Arize Phoenix with sign-in on, and with all that would reach outside off. The caller stops it. */
export async function startPhoenix() {
  const [http, grpc] = await freeAddresses(2);
  const [url, apiKey] = [`http://${http}`, newSecret()];
  const env = {
    HOME: tempDir(),
    PHOENIX_HOST: "127.0.0.1",
    PHOENIX_PORT: portOf(http),
    PHOENIX_GRPC_PORT: portOf(grpc),
    PHOENIX_TELEMETRY_ENABLED: "false",
    PHOENIX_ALLOW_EXTERNAL_RESOURCES: "false",
    PHOENIX_DISABLE_AGENT_ASSISTANT: "true",
    PHOENIX_ENABLE_MCP_SERVER: "false",
    PHOENIX_ALLOWED_SANDBOX_PROVIDERS: "NONE",
    PHOENIX_ENABLE_AUTH: "true",
    PHOENIX_SECRET: newSecret(),
    PHOENIX_ADMIN_SECRET: apiKey,
  };
  const program = await startProgram(python, [interopFile("phoenix/serve.py"), "serve"], {
    env,
    isReady: (output) => output.includes("Uvicorn running on"),
    timeoutMs: 240_000,
  });

  /** The spans of the default project, up to a thousand. */
  async function spans() {
    const headers = { authorization: `Bearer ${apiKey}` };
    const response = await fetch(`${url}/v1/projects/default/spans?limit=1000`, { headers });
    if (!response.ok) throw new Error(`Phoenix answered ${response.status}: ${await response.text()}`);
    return (await response.json()).data;
  }

  return { ...program, url, apiKey, spans };
}
