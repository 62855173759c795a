import type { Trace } from "../../base/model/trace.ts";

/** Works something out once for each part of a trace, for whichever stage asks first. */
export function perTrace<Answer extends object, Options = void>(
  answerFor: (trace: Trace, options: Options) => Answer,
): (trace: Trace, options: Options) => Answer {
  const slot = Symbol(answerFor.name);
  return (trace, options) => ((trace as Trace & { [slot]?: Answer })[slot] ??= answerFor(trace, options));
}
