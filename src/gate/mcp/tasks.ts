import { LRUCache } from "lru-cache";
import { isJsonObject, type JsonObject } from "../../base/json/json.ts";
import { asText } from "../../calls/dialects/embedded.ts";
import type { Reply } from "../reply.ts";
import type { GatedCall, Handling } from "../gated-call.ts";
import { objectAt } from "./messages.ts";

const MAX_TASKS = 4096;
const MAX_CREDENTIALS = 256;

interface Task {
  /** Undefined once its result has been judged. */
  call: GatedCall | undefined;
  /** It is kept because a client may fetch the result any number of times. */
  handling: Handling;
}

/** Calls that became tasks. Their results come in answer to other requests, and are judged then. */
export class Tasks {
  readonly #tasks = new LRUCache<string, Task>({
    max: MAX_TASKS,
    // A write that the gate stops following may still take effect, so it ends as cut off.
    dispose: ({ call }) =>
      call?.finish(call.writes ? { type: "connection_closed" } : { result: { resultType: "task" } }),
  });

  /** Whether the result of a `tools/call` only starts a task. */
  adopt(call: GatedCall, result: JsonObject): boolean {
    if (result.resultType !== "task" && "content" in result) return false;
    const taskId = asText((result.resultType === "task" ? result : objectAt(result, "task")).taskId);
    if (taskId !== undefined) this.#tasks.set(taskId, { call, handling: {} });
    return taskId !== undefined;
  }

  /** A token may have been refreshed since the call, and the answer to this request may quote the new one. */
  onRequest(taskId: string, credentials: readonly string[]): void {
    const call = this.#tasks.get(taskId)?.call;
    if (call) call.credentials = [...new Set([...credentials, ...call.credentials])].slice(0, MAX_CREDENTIALS);
  }

  /** Reads a task's state, which in the modern revision holds the tool's result at `result`. */
  onState(state: JsonObject): Handling {
    const { status, result, error } = state;
    if (isJsonObject(result)) return this.onReply(state, { result });
    if (error !== undefined) return this.onReply(state, { rpcError: error });
    return status === "cancelled" ? this.onReply(state, { type: "cancelled" }) : {};
  }

  onReply({ taskId }: JsonObject, reply: Reply): Handling {
    const task = typeof taskId === "string" ? this.#tasks.get(taskId) : undefined;
    if (task?.call && "result" in reply)
      Object.assign(task, { handling: task.call.finishTask(reply), call: undefined });
    else task?.call?.finish(reply);
    return task?.handling ?? {};
  }

  close(): void {
    this.#tasks.clear();
  }
}
