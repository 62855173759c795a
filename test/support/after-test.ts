const cleanUps = [];

/** Runs `cleanUp` when the current test has ended, whether or not it passed. */
export const afterTest = (cleanUp) => void cleanUps.push(cleanUp);

/** What was started last is stopped first. `jest/after-each.js` calls this. */
export async function runCleanUps() {
  while (cleanUps.length > 0) await cleanUps.pop()();
}
