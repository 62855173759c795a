/** In the order in which they are tested. */
export const RUN_VERDICTS = ["failed", "blocked", "review", "degraded", "unobserved", "clear"] as const;
export type RunVerdict = (typeof RUN_VERDICTS)[number];
