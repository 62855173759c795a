import { normalized } from "./words.ts";

/** The hash by which a value is found in flow events. Letter case and separators do not change it. */
export const valueHash = (value: string, hash: (text: string) => string): string => hash(normalized(value) || value);
