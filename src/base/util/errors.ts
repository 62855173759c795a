/** A problem that the user can fix. The command line prints its message alone, with no stack trace. */
export class UserError extends Error {
  override readonly name: string = "UserError";
}

/** Names a failure without its message, which may quote a payload: a system code such as `ENOSPC`, else the class. */
export function errorCode(error: unknown): string {
  const { code, name } = (error ?? {}) as { code?: unknown; name?: unknown };
  const found = typeof code === "string" ? code : name;
  return typeof found === "string" && /^\w{1,64}$/.test(found) ? found : "Error";
}
