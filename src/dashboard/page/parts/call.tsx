import { useState } from "preact/hooks";
import type { ContentView, CallView, RunView } from "../../views/types.ts";
import { api } from "../lib/api.ts";
import { capital, words } from "../lib/format.ts";
import { useLive } from "../lib/live.ts";
import { ActionButton } from "./actions.tsx";
import { LabelButtons } from "./gate.tsx";
import { Badge, Note, Sub, toneOf } from "./layout.tsx";
import { showSpan } from "./spans.tsx";

const MARKS: Record<string, string> = { passed: "✓", failed: "✕", unobserved: "–" };

export const showCall = (number: number): void => document.getElementById(`call-${number}`)?.focus();

/** The tone of a call's gravest badge. */
export const toneOfCall = ({ state, tier, findings }: CallView): string =>
  toneOf([tier === "block" || tier === "review" ? tier : undefined, findings[0], state].find(Boolean));

const Payload = ({ name, text }: { name: string; text: string | undefined }) => (
  <figure>
    <figcaption>{name}</figcaption>
    {text === undefined ? <Note>Not recorded.</Note> : <pre tabIndex={0}>{text}</pre>}
  </figure>
);

/** A call's arguments and result, beside the result of the call that it disagrees with or took a target from. */
function useContent({ row, calls }: RunView, call: CallView) {
  const { keepsContent, command } = useLive().status;
  const [shown, setShown] = useState<ContentView[]>();
  const other = call.related === undefined ? undefined : calls[call.related - 1];
  const read = ({ spanId, tool }: CallView) =>
    api<ContentView>(`runs/${row.traceId}/calls/${spanId}/content?${new URLSearchParams({ tool })}`, "POST");
  async function toggle(): Promise<undefined> {
    const wanted = keepsContent ? [call, other ?? []].flat() : [];
    setShown(shown ? undefined : await Promise.all(wanted.map(read)));
  }
  const [own, others] = shown ?? [];
  const button = (
    <ActionButton class="quiet" action={toggle}>
      {shown ? "Hide content" : "Show content"}
    </ActionButton>
  );
  const content = shown && (
    <div class="content">
      {own ? (
        <>
          <Payload name="Arguments" text={own.arguments} />
          <Payload name="Result" text={own.result} />
          {own.error && <Payload name="Error" text={own.error} />}
          {other && <Payload name={`Result of call ${other.number}, ${other.tool}`} text={others?.result} />}
          <Sub>Secrets are scrubbed. This read is in the vault's audit log.</Sub>
        </>
      ) : (
        <Note>
          Content is not kept. To see it for later runs, start with <code>{command} --keep-content</code>, or add a
          vault with <code>dashboard: true</code> to your pipelines.
        </Note>
      )}
    </div>
  );
  return { button, content };
}

export function CallCard({ run, call }: { run: RunView; call: CallView }) {
  const { number, tool, server, tier, state, findings, layers, evidence, happened, advice } = call;
  const { button, content } = useContent(run, call);
  const badges = [state, (tier !== "unscored" || !state) && tier, ...findings];
  return (
    <li class={`call ${toneOfCall(call)}`} id={`call-${number}`} tabIndex={-1}>
      <div class="title">
        <span class="number">{number}</span>
        <h3>{tool}</h3>
        {server && <Sub>{server}</Sub>}
        <span class="badges">{badges.map((word) => word && <Badge of={word}>{words(word)}</Badge>)}</span>
      </div>
      {happened.length > 0 && <p>{happened.join(" ")}</p>}
      {advice.length > 0 && (
        <p>
          <strong>What to do:</strong> {advice.join(" ")}
        </p>
      )}
      <ol class="strip" aria-label="Layers">
        {layers.map(([layer, status]) => (
          <li class={status} title={`${layer}: ${status}`}>
            <span role="img" aria-label={status}>
              {MARKS[status]}
            </span>
            {layer}
          </li>
        ))}
      </ol>
      {evidence.length > 0 && (
        <details class="sub">
          <summary>Evidence</summary>
          <ul aria-label="Evidence">
            {evidence.map((line) => (
              <li>{capital(line)}</li>
            ))}
          </ul>
        </details>
      )}
      <div class="foot">
        {button}
        <button type="button" class="quiet" onClick={() => showSpan(call.spanId)}>
          Attributes
        </button>
        <LabelButtons traceId={run.row.traceId} call={call} />
      </div>
      {content}
    </li>
  );
}
