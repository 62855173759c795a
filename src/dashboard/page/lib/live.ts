// Keeps what is shown current. Only the status is polled, and a page is read again when that has changed.
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Status } from "../../views/views.ts";
import { api, type ApiError } from "./api.ts";

const POLL_MS = 3000;

export interface Live {
  readonly status: Status;
  /** Changes whenever the pages should read their data again. */
  readonly version: string;
  refresh(this: void): void;
  /** Shows a short message, which screen readers read out. */
  announce(this: void, message: string): void;
  /** Asks for the token, and then calls `retry`. */
  askForToken(this: void, retry: () => void): void;
}

export const LiveContext = createContext<Live>(undefined!);
export const useLive = (): Live => useContext(LiveContext);

interface Polled {
  readonly status?: Status;
  readonly heardMs?: number;
  /** Of the last poll. */
  readonly error?: ApiError;
}

/** Polls at once whenever `refreshes` changes. Each poll draws the page again, which keeps its times current. */
export function useStatus(refreshes: number): Polled {
  const [polled, setPolled] = useState<Polled>({});
  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    async function poll(): Promise<void> {
      const news = await api<Status>("status").then(
        (status) => ({ status, heardMs: Date.now(), error: undefined }),
        (error: ApiError) => ({ error }),
      );
      if (!isCurrent) return;
      setPolled((before) => ({ ...before, ...news }));
      timer = setTimeout(() => void poll(), POLL_MS);
    }
    void poll();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [refreshes]);
  return polled;
}

interface Read<Answer> {
  readonly data?: Answer;
  readonly error?: ApiError;
}

/** The answer to a GET. It is empty until the first one comes, and keeps the last while the collector is away. */
export function useApi<Answer>(path: string): Read<Answer> {
  const { version } = useLive();
  const [read, setRead] = useState<Read<Answer> & { path?: string }>({});
  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    const load = (): void =>
      void api<Answer>(path).then(
        (data) => isCurrent && setRead({ path, data }),
        (error: ApiError) => {
          if (!isCurrent) return;
          setRead((before) => (before.path === path && error.status === 0 ? { ...before, error } : { path, error }));
          timer = setTimeout(load, POLL_MS);
        },
      );
    load();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [path, version]);
  return read.path === path ? read : {};
}
