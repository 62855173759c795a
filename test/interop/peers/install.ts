import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { packageFile } from "../../../src/base/util/package.ts";

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "spanward-interop");

export const interopFile = (...parts: string[]) => packageFile("test/interop", ...parts);

/** The cache folder of a peer. `install` fills it once for each content of the files that define the peer. */
function installed(peer: string, files: string[], install: (folder: string) => void) {
  const hash = createHash("sha256");
  for (const file of files) hash.update(readFileSync(interopFile(peer, file)));
  const folder = join(CACHE, `${peer}-${hash.digest("hex").slice(0, 12)}`);
  const complete = join(folder, "complete");
  if (existsSync(complete)) return folder;

  process.stderr.write(`Installing ${peer} into ${folder}. This happens once and can take minutes.\n`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  try {
    install(folder);
  } catch (cause) {
    throw new Error(`Could not install ${peer}. test/interop/README.md says what it needs.\n${cause}`, { cause });
  }
  writeFileSync(complete, "");
  return folder;
}

function run(peer: string, command: string, ...args: string[]) {
  const env = { ...process.env, CGO_ENABLED: "0" };
  execFileSync(command, args, { cwd: interopFile(peer), env, stdio: ["ignore", "inherit", "inherit"] });
}

function goProgram(peer: string, target: string, sources: string[]) {
  const build = (folder) => run(peer, "go", "build", "-buildvcs=false", "-o", join(folder, peer), target);
  return join(installed(peer, ["go.mod", "go.sum", ...sources], build), peer);
}

export const installCollector = () => goProgram("collector", ".", ["main.go"]);

export const installJaeger = () => goProgram("jaeger", "github.com/jaegertracing/jaeger/cmd/jaeger", []);

export const installKubernetesCheck = () => goProgram("kubernetes", ".", ["main.go"]);

/** The folder of the broker's jars. */
export function installKafka() {
  const copy = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies";
  return installed("kafka", ["pom.xml"], (folder) =>
    run("kafka", "mvn", "-B", "-q", copy, `-DoutputDirectory=${folder}`),
  );
}

/** The `node_modules` folder of a peer that a lock file pins. */
function installNodeModules(peer: string) {
  const files = ["package.json", "package-lock.json"];
  const folder = installed(peer, files, (prefix) => {
    for (const file of files) copyFileSync(interopFile(peer, file), join(prefix, file));
    run(peer, "npm", "ci", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error");
  });
  return join(folder, "node_modules");
}

/** The optional client library, as a folder for `NODE_PATH`. */
export const installKafkaClient = () => installNodeModules("kafka-client");

/** A Node that the Kafka client runs on: this one, or else one from conda-forge. */
export function nodeForKafkaClient() {
  if (Number.parseInt(process.versions.node) >= 24) return process.execPath;
  const folder = join(CACHE, "node-26");
  const node = join(folder, "bin/node");
  if (!existsSync(node)) run("", "micromamba", "create", "-qy", "-p", folder, "-c", "conda-forge", "nodejs=26");
  return node;
}

/** The published MCP servers, and `mcp-remote`. */
export const installMcpPeers = () => installNodeModules("mcp");

/** The Python of a virtual environment. Its `requirements.txt` pins every package, so pip need resolve nothing. */
function installVenv(peer: string) {
  const folder = installed(peer, ["requirements.txt"], (venv) => {
    run(peer, "python3", "-m", "venv", venv);
    run(peer, join(venv, "bin/pip"), "install", "--quiet", "--no-deps", "--no-compile", "-r", "requirements.txt");
  });
  return join(folder, "bin/python");
}

export const installPython = () => installVenv("python");

export const installPhoenix = () => installVenv("phoenix");
