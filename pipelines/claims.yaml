# The default pipelines, with a contract for the two tools of the README's example.
# Without it their conflict is still found, but as a guess, so its tier is `review` and not `block`.
tools:
  search_claims: { read_only: true, entity: [member_id] }
  check_eligibility: { read_only: true, entity: [member_id] }
