import type { Fields } from "./servers.ts";

export const PROTOCOL_VERSION = "2025-11-25";

/** A notification has no id. */
export interface Request {
  readonly id?: number;
  readonly method: string;
  readonly params?: Fields & { arguments?: Fields };
}

export interface Reply {
  readonly result?: Fields & { structuredContent?: Fields };
  readonly error?: { code: number; message: string };
}
