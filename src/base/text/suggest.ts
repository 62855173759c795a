function editDistance(a: string, b: string): number {
  let previous = Array.from({ length: b.length + 1 }, (_, index) => index);
  for (let row = 1; row <= a.length; row++) {
    const current = [row];
    for (let column = 1; column <= b.length; column++) {
      const replace = previous[column - 1]! + (a[row - 1] === b[column - 1] ? 0 : 1);
      current.push(Math.min(replace, previous[column]! + 1, current[column - 1]! + 1));
    }
    previous = current;
  }
  return previous[b.length]!;
}

const folded = (name: string): string => name.toLowerCase().replace(/[_-]/g, "").slice(0, 64);

/** A sentence that offers the likely spelling, or else all the choices. */
export function suggest(written: string, choices: readonly string[]): string {
  const [nearest] = choices
    .map((choice) => ({ choice, distance: editDistance(folded(written), folded(choice)) }))
    .sort((a, b) => a.distance - b.distance);
  if (!nearest) return "Remove it.";
  if (nearest.distance <= Math.min(2, written.length / 2)) return `Did you mean "${nearest.choice}"?`;
  return `Remove it, or use one of: ${choices.join(", ")}.`;
}
