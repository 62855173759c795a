const TOKEN = "spanward token";
/** A collector that hangs must not look healthy. */
const TIMEOUT_MS = 8000;

export class ApiError extends Error {
  /** 0 where the collector gave no answer. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export const hasToken = (): boolean => localStorage.getItem(TOKEN) !== null;

/** Text that no header can hold is ignored. It would make every request fail, the one that asks for a token too. */
export function setToken(token: string): void {
  if (/^[ -~]+$/.test(token)) localStorage.setItem(TOKEN, token);
}

/** The path is relative, so that the pages work under a proxy's prefix. */
export async function api<Answer>(path: string, method = "GET"): Promise<Answer> {
  const headers: HeadersInit = hasToken() ? { authorization: `Bearer ${localStorage.getItem(TOKEN)}` } : {};
  const response = await fetch(`api/${path}`, { method, headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(
    () => {
      throw new ApiError(0, "The collector does not answer.");
    },
  );
  const body = (await response.json().catch(() => undefined)) as (Answer & { error?: string }) | undefined;
  if (body === undefined) throw new ApiError(0, `The collector does not answer (HTTP ${response.status}).`);
  if (!response.ok) throw new ApiError(response.status, body.error ?? `That failed (HTTP ${response.status}).`);
  return body;
}
