import { errorCode } from "../../base/util/errors.ts";

/** An error of the client library. */
export interface LibraryError {
  readonly message?: string;
  readonly cause?: LibraryError;
  readonly errors?: LibraryError[];
  /** Kafka's name for an error code. */
  readonly apiId?: string;
  /** The whole answer, where a part of it has an error code. */
  readonly response?: unknown;
}

/** The library tells these apart only by their words. */
const CODES_BY_MESSAGE: [RegExp, string][] = [
  [/^Unknown topic/, "UNKNOWN_TOPIC_OR_PARTITION"],
  [/timed out/, "REQUEST_TIMED_OUT"],
  [/^Broker requires TLS/, "BROKER_REQUIRES_TLS"],
  [/^Unsupported API|^No usable implementation/, "UNSUPPORTED_VERSION"],
  [/not available in the current cluster/, "BROKER_NOT_AVAILABLE"],
];

const LIBRARY_CODES: Record<string, string> = {
  PLT_KFK_NETWORK: "CONNECTION_LOST",
  PLT_KFK_AUTHENTICATION: "SASL_AUTHENTICATION_FAILED",
};

/** What an operator can do, by code. */
export const ADVICE: Record<string, string | undefined> = {
  TOPIC_AUTHORIZATION_FAILED: "Allow this user to read the topic.",
  GROUP_AUTHORIZATION_FAILED: "Allow this user to read the group that group_id names.",
  UNKNOWN_TOPIC_OR_PARTITION: "Create the topic, or correct its name.",
  NO_TOPIC_MATCHES: "Create one, correct the pattern, or allow this user to read it.",
  INCONSISTENT_GROUP_PROTOCOL: "Another program uses this group_id.",
};

export const kafkaError = (code: string): Error => Object.assign(new Error(code), { code });

/** Kafka's or the system's name for the first cause, and never a broker's own words. */
export function reasonOf(thrown: unknown): string {
  const { cause, errors, apiId, message = "" } = thrown as LibraryError;
  const inner = cause ?? errors?.[0];
  if (inner) return reasonOf(inner);
  const code = apiId ?? CODES_BY_MESSAGE.find(([words]) => words.test(message))?.[1] ?? errorCode(thrown);
  return LIBRARY_CODES[code] ?? code;
}

/** Whether the error means that a member must join its group again. */
export const isRebalance = (error: unknown): boolean =>
  ["REBALANCE_IN_PROGRESS", "ILLEGAL_GENERATION", "UNKNOWN_MEMBER_ID"].includes(reasonOf(error));
