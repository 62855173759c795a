/** What an operator can do, by the code of what keeps a worker from reading. */
const ADVICE = new Map([
  ["ZSTD_NEEDS_NODE_22", "It holds zstd records, and waits at the first. Run the workers on Node 22.15 or later."],
  ["TOPIC_AUTHORIZATION_FAILED", "Allow this user to read the topic."],
  ["GROUP_AUTHORIZATION_FAILED", "Allow this user to read the group that group_id names."],
  ["UNKNOWN_TOPIC_OR_PARTITION", "Create the topic, or correct its name."],
  ["NO_TOPIC_MATCHES", "Create one, correct the pattern, or allow this user to read it."],
  ["INCONSISTENT_GROUP_PROTOCOL", "Another program uses this group_id."],
]);

export const adviceOn = (code: string): string | undefined => ADVICE.get(code);
