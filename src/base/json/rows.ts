/** A missing value in a row that is stored as JSON. It is read back as null, or as undefined at the row's end. */
export type Gap = null | undefined;

/** Takes the gaps off the end of a row. */
export function trimmed<Row extends unknown[]>(row: Row): Row {
  while (row.length > 0 && row[row.length - 1] === undefined) row.pop();
  return row;
}
