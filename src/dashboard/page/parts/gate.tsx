// What the dashboard shares with the gates: labels and halts.
import type { Halt, Label, HaltRelease, Reviewable, RunView } from "../../views/types.ts";
import { api, type ApiError } from "../lib/api.ts";
import { capital } from "../lib/format.ts";
import { ActionButton, ConfirmButton } from "./actions.tsx";
import { RunLink, Sub, Time } from "./layout.tsx";

interface LabelProps {
  traceId: string;
  call: Reviewable;
  /** Told the label that the call has after a click, which may be someone else's. */
  onLabel?: (label: Label | undefined) => void;
}

export function LabelButtons({ traceId, call, onLabel }: LabelProps) {
  async function showOthersLabel(error: ApiError): Promise<never> {
    if (error.status === 409 && onLabel) {
      const { calls } = await api<RunView>(`runs/${traceId}`);
      onLabel(calls.find(({ labelSpanId }) => labelSpanId === call.labelSpanId)?.label);
    }
    throw error;
  }
  const mark = (label: Label | "none") => async () => {
    // With `was`, a label that someone else has given meanwhile is not overwritten.
    const path = `runs/${traceId}/calls/${call.labelSpanId}/label?as=${label}&was=${call.label ?? "none"}`;
    await api(path, "POST").catch(showOthersLabel);
    onLabel?.(label === "none" ? undefined : label);
    return label === "none" ? `Took back the label of ${call.tool}.` : `Marked ${call.tool} as ${label}.`;
  };
  return (
    <div class="segments labels" role="group" aria-label={`Was call ${call.number}, ${call.tool}, right?`}>
      {(["right", "wrong"] as const).map((label) => (
        <ActionButton class={label} aria-pressed={call.label === label} action={mark(label)}>
          {capital(label)}
        </ActionButton>
      ))}
      <ActionButton aria-pressed={call.label === undefined} action={mark("none")}>
        No label
      </ActionButton>
    </div>
  );
}

const shortId = (runId: string): string => runId.slice(0, 8);

export function HaltBanner({ halt: { runId, tool, rule, atMs, expiresMs } }: { halt: Halt }) {
  const release = () =>
    api(`runs/${runId}/release?halted=${atMs}`, "POST").then(() => `Released run ${shortId(runId)}.`);
  return (
    <div class="banner stop">
      <div>
        <strong>
          The gate halted <RunLink id={runId}>run {shortId(runId)}</RunLink> at <code>{tool}</code>
        </strong>
        <Sub>
          {rule && `Rule ${rule}, `}
          <Time at={atMs} />. Its calls that are not read-only are refused until you release it, or it expires{" "}
          <Time at={expiresMs} />. Check the blocked result at its source first.
        </Sub>
      </div>
      <ConfirmButton
        action={release}
        question={`Release run ${shortId(runId)}, halted at ${tool}?`}
        consequence="Its next calls go through, including those that pay, send or delete, or repeat a write whose outcome is not known."
        answer="Release"
      >
        Release run {shortId(runId)}
      </ConfirmButton>
    </div>
  );
}

export const ReleaseNote = ({ release: { runId, tool, releasedMs } }: { release: HaltRelease }) => (
  <p class="note">
    <RunLink id={runId}>Run {shortId(runId)}</RunLink>, halted at <code>{tool}</code>, was released here{" "}
    <Time at={releasedMs} />.
  </p>
);
