// Receivers, exporters and extensions, each started alone.
import { resolve } from "node:path";
import { SIGNALS } from "../../src/base/model/batch.ts";
import { decodeRequest, encodeProto } from "../../src/base/otlp/codec.ts";
import { Refusal } from "../../src/base/otlp/request.ts";
import { otlpReceiver } from "../../src/io/receivers/otlp/index.ts";
import { afterTest } from "./after-test.ts";
import { span, traces } from "./builders.ts";

/** Starts one component with no runtime around it, so that a test sees single attempts and their errors. */
export async function startComponent(definition, settings, { folder = ".", ...context }: any = {}) {
  const logged: any[] = [];
  const log = (message, fields) => logged.push({ message, ...fields });
  const component = definition.create(definition.config.parse(settings), {
    id: definition.type,
    logger: { debug: log, info: log, warn: log, error: log },
    clock: Date.now,
    resolvePath: (path) => resolve(folder, path),
    extension: () => undefined,
    ...context,
  });
  afterTest(() => component.shutdown?.());
  await component.start?.();
  return Object.assign(component, { logged });
}

export const exportRequest = (batch = traces(span()), abort = new AbortController().signal) => ({
  signal: batch.signal,
  body: encodeProto(batch),
  batch: () => batch,
  abort,
});

export const oneSpan = () => encodeProto(traces(span()));

/** The receiver in front of a budget that a test can watch and set. `both` holds settings for both transports. */
export async function startReceiver({ both = {}, grpc = {}, http = {}, ...context }: any = {}) {
  const intake = { items: [] as any[], reserved: 0, open: 0, budget: Infinity, beforeStoring: async () => {} };
  function open(signal) {
    if (intake.budget === 0) throw new Refusal("overloaded", "The queue is full.", 2500);
    let held = 0;
    let closed = false;
    intake.open++;
    return {
      reserve(bytes) {
        if (intake.reserved + bytes > intake.budget) throw new Refusal("overloaded", "Memory is short.");
        held += bytes;
        intake.reserved += bytes;
      },
      async submit(body, encoding) {
        const decoded = decodeRequest(signal, body, encoding);
        await intake.beforeStoring();
        intake.items.push(...decoded.batch.items);
        return decoded;
      },
      close() {
        if (closed) return;
        closed = true;
        intake.open--;
        intake.reserved -= held;
      },
    };
  }
  const shared = { endpoint: "127.0.0.1:0", ...both };
  const protocols = { grpc: { ...shared, ...grpc }, http: { ...shared, ...http } };
  const receiver = await startComponent(otlpReceiver, { protocols }, { signals: new Set(SIGNALS), open, ...context });
  const addresses = receiver.addresses();
  const url = `${shared.tls ? "https" : "http"}://${addresses.http}`;
  return { receiver, intake, ...addresses, url, tracesUrl: `${url}/v1/traces` };
}
