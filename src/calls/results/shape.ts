/** What the shape of a result says of the call, where no flag does. */
export interface Shape {
  /** `unclear`: it is an error, or else data about one. */
  readonly says: "failed" | "passed" | "unclear";
  /** The error's own words. */
  readonly message?: string;
  readonly exitCode?: number;
  readonly httpStatus?: number;
  /** It words a state, such as "Build failed", and that may be just what the tool was asked for. */
  readonly isState?: boolean;
}

export const exited = (exitCode: number): Shape => ({ says: exitCode === 0 ? "passed" : "failed", exitCode });
