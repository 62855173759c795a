// Buttons that change something.
import type { ComponentChildren as Children } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { ApiError } from "../lib/api.ts";
import { useLive } from "../lib/live.ts";

/** Resolves to what the reader is told. */
type Action = () => Promise<string | undefined>;

/** The second click of a double click may land on something that has moved under the pointer. */
const single = (handle: () => void) => (event: MouseEvent) => event.detail <= 1 && handle();

/** Runs an action once at a time, asks for the token if it needs one, and reads the page's data again. */
function useAction(action: Action): () => void {
  const { announce, refresh, askForToken } = useLive();
  const isRunning = useRef(false);
  async function run(): Promise<void> {
    if (isRunning.current) return;
    isRunning.current = true;
    try {
      announce((await action()) ?? "");
    } catch (error) {
      if (error instanceof ApiError && error.status === 401) askForToken(() => void run());
      else announce((error as Error).message);
    }
    isRunning.current = false;
    refresh();
  }
  return () => void run();
}

interface ActionProps {
  action: Action;
  class?: string;
  "aria-label"?: string;
  "aria-pressed"?: boolean;
  children: Children;
}

export const ActionButton = ({ action, ...rest }: ActionProps) => (
  <button type="button" {...rest} onClick={single(useAction(action))} />
);

export function Dialog({ title, onClose, children }: { title: string; onClose: () => void; children: Children }) {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
    </dialog>
  );
}

interface ConfirmProps extends ActionProps {
  /** It names what the action is about. */
  question: string;
  consequence: string;
  answer: string;
}

/** Asks before it acts. The action is the one that was asked about, even if the page has changed since. */
export function ConfirmButton({ action, question, consequence, answer, ...rest }: ConfirmProps) {
  const [asked, setAsked] = useState<{ action: Action }>();
  const run = useAction(asked?.action ?? action);
  const onlyOnce = (event: MouseEvent): void => {
    if (event.detail > 1) event.preventDefault();
  };
  return (
    <>
      <button type="button" {...rest} onClick={single(() => setAsked({ action }))} />
      {asked && (
        <Dialog title={question} onClose={() => setAsked(undefined)}>
          <p>{consequence}</p>
          <form method="dialog" class="controls" onClick={onlyOnce}>
            <button>Cancel</button>
            <button class="primary" onClick={single(run)}>
              {answer}
            </button>
          </form>
        </Dialog>
      )}
    </>
  );
}

export function Snippet({ text }: { text: string }) {
  const copy = () => navigator.clipboard.writeText(text).then(() => "Copied.");
  return (
    <div class="snippet">
      <pre>{text}</pre>
      {isSecureContext && <ActionButton action={copy}>Copy</ActionButton>}
    </div>
  );
}
