// Keeps what is shown current. Only the status is polled, and a page is read again when that has changed.
import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";
import type { Status } from "../../views/types.ts";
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

/** A command of spanward's that works on this collector's state folder. */
export function useCommand(words: string): string {
  const { command, stateDirOption } = useLive().status;
  return [command, words, stateDirOption].filter(Boolean).join(" ");
}

interface Answered<Answer> {
  readonly data?: Answer;
  /** When `data` came. */
  readonly heardMs?: number;
  /** Set if the last request failed. */
  readonly error?: ApiError;
}

/**
 * The answer to a GET, which is asked for again when `version` changes, after a failure, and always if it `isPolled`.
 * It is empty until the first one comes, and keeps the last while the collector is away.
 */
export function useApi<Answer>(path: string, version: string | number, isPolled = false): Answered<Answer> {
  const [answered, setAnswered] = useState<Answered<Answer> & { path?: string }>({});
  useEffect(() => {
    let isCurrent = true;
    let timer: number | undefined;
    async function load(): Promise<void> {
      const news: Answered<Answer> = await api<Answer>(path).then(
        (data) => ({ data, heardMs: Date.now() }),
        (error: ApiError) => ({ error }),
      );
      if (!isCurrent) return;
      const keepsData = news.error && (isPolled || news.error.status === 0);
      setAnswered((before) => ({ ...(keepsData && before.path === path && before), path, ...news }));
      if (isPolled || news.error) timer = setTimeout(() => void load(), POLL_MS);
    }
    void load();
    return () => {
      isCurrent = false;
      clearTimeout(timer);
    };
  }, [path, version]);
  return answered.path === path ? answered : {};
}
