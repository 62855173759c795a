import type { Signal } from "../../../base/model/batch.ts";
import { ExportError, type ExportRequest, type FailureKind } from "../../../sdk/components/exporter.ts";
import type { OtlpConnection } from "./destination.ts";

const NO_SPANS: Omit<ExportRequest, "abort"> = {
  signal: "traces",
  body: new Uint8Array(),
  batch: () => ({ signal: "traces", items: [] }),
};

const isKind = (error: unknown, kind: FailureKind): boolean => error instanceof ExportError && error.kind === kind;

/**
 * Checks a "not found" before the signal counts as unserved. Jaeger answers logs that way, but so does a mistyped path
 * or a proxy that is starting, and there no data may be lost. So the answer stands only if it comes again after the
 * same address has taken an empty request for traces, which goes through `probe`.
 */
export function confirmingNotFound(connection: OtlpConnection, probe = connection): OtlpConnection {
  const unserved = new Set<Signal>();
  return {
    async send(request) {
      try {
        return await connection.send(request);
      } catch (error) {
        if (!isKind(error, "unsupported_signal") || unserved.has(request.signal)) throw error;
      }
      await probe.send({ ...NO_SPANS, abort: request.abort }).catch((error: unknown) => {
        // To call the request malformed, something must serve that path.
        if (!isKind(error, "bad_batch")) throw error;
      });
      return connection.send(request).catch((error: unknown) => {
        if (isKind(error, "unsupported_signal")) unserved.add(request.signal);
        throw error;
      });
    },
    async close() {
      await Promise.all([connection.close(), probe !== connection && probe.close()]);
    },
  };
}
