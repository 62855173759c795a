// Two servers of a health insurer, and three members: one whose records are sound, one stale, one in contradiction.

export const CLAIMS_SCENARIOS = { clean: "M-1001", stale: "M-1002", contradiction: "M-1003" };

/** The `tools` section that describes them. */
export const CLAIMS_CONTRACTS = {
  search_claims: {
    read_only: true,
    entity: ["member_id"],
    fields: ["member_id", "claim_status", "adjudication_date"],
    timestamp: "as_of",
    horizon: "30d",
  },
  check_eligibility: { read_only: true, entity: ["member_id"] },
  issue_payment: { writes: "create" },
};

type ClaimsTool = (memberId: string) => Record<string, string | number>;

const daysAgo = (days: number): string => new Date(Date.now() - days * 864e5).toISOString();

/** Each server's tools, in the order in which an agent calls them. Each takes one argument, `member_id`. */
export const CLAIMS_SERVERS: Record<"claims" | "billing", Record<string, ClaimsTool>> = {
  claims: {
    search_claims: (memberId) => ({
      member_id: memberId,
      claim_status: "approved",
      ...(memberId === CLAIMS_SCENARIOS.stale
        ? { as_of: daysAgo(45) }
        : { as_of: daysAgo(0), adjudication_date: daysAgo(40).slice(0, 10) }),
    }),
  },
  billing: {
    check_eligibility: (memberId) => ({
      member_id: memberId,
      claim_status: memberId === CLAIMS_SCENARIOS.contradiction ? "denied" : "approved",
      amount_due: 412.5,
    }),
    issue_payment: (memberId) => ({ member_id: memberId, payment_id: `PAY-${memberId.slice(2)}`, amount_paid: 412.5 }),
  },
};
