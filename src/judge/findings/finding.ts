import type { Finding } from "../../sdk/attributes/call-verdict.ts";
import type { Source } from "../flow/known-values.ts";

/** Something that an agent did, or was led to do. It holds names, never a value. */
export interface CallFinding {
  readonly name: Finding;
  /** The earlier call that it goes back to: the one that returned the value, or the first of a loop. */
  readonly source?: Pick<Source, "id" | "spanId" | "tool">;
  /** Where the value stood in that call's result, and the argument that it went into. */
  readonly sourceField?: string;
  readonly argument?: string;
}
