export const TRANSFORMATIONS = ["verbatim", "embedded", "encoded", "reformatted"] as const;
export type Transformation = (typeof TRANSFORMATIONS)[number];

/** A value that one call returned and a later call was given. It holds names and hashes, never the value. */
export interface Flow {
  readonly sourceServer: string | undefined;
  readonly sourceTool: string;
  readonly sourceCallId: string;
  readonly sourceSpanId: string;
  /** A path such as `rows[].id`, or `$` for the whole result. */
  readonly sourceField: string;
  readonly transformation: Transformation;
  readonly destinationServer: string | undefined;
  readonly destinationArgument: string;
  readonly valueHash: string;
}
