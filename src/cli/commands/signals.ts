/** Later signals change nothing: npm and a terminal both pass on one Ctrl-C. */
export const stopRequested = (): Promise<void> =>
  new Promise((resolve) => ["SIGTERM", "SIGINT", "SIGHUP"].forEach((name) => process.on(name, () => resolve())));
