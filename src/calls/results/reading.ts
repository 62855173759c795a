/** What a result's own content says of how the call went, where no flag does. */
export interface ResultReading {
  /** `unclear`: it is an error, or else data about one. */
  readonly says: "failed" | "passed" | "unclear";
  /** The error's own words. */
  readonly message?: string;
  readonly exitCode?: number;
  readonly httpStatus?: number;
  /** It describes a state, such as "Build failed", and that may be just what the tool was asked for. */
  readonly isState?: boolean;
}

export const exited = (exitCode: number): ResultReading => ({ says: exitCode === 0 ? "passed" : "failed", exitCode });
