// What field names mean, in snake_case. Other spellings are converted before they are looked up.

const words = (list: string): ReadonlySet<string> => new Set(list.trim().split(/\s+/));

/** A name that ends in one of these says which record this is. */
export const ID_ENDINGS = words(`
  id uuid guid urn arn ref reference number no sku isbn vin iban mrn npi ticker symbol slug username path filename`);

/** Names that identify a record only when nothing else in it does. */
export const FALLBACK_IDS = words("email email_address phone phone_number login handle hostname issue_key");

/** Ids of the exchange, not of a record: `request_id`, `trace_id`. */
export const EXCHANGE_WORDS = words(`
  request req response trace span correlation session call query search lookup invocation execution operation
  idempotency log audit page version revision sequence snapshot cache`);

/** Fields that narrow a question, such as its currency. Results that differ in one are not compared. */
export const QUALIFIERS = words(`
  currency currency_code unit units locale language lang year plan_year fiscal_year tax_year quarter month period
  region environment env branch market exchange account_type tenant_id workspace_id`);

/** Every kind of record has these, so without a contract they are not compared. Nor is a name made of them alone. */
export const GENERIC_WORDS = words(`
  status state name amount type kind title value count total subtotal price cost code category priority level score
  result success ok active enabled valid found exists size label owner role quantity qty rate class group stage phase
  mode method action outcome is has current display full num number key index rank position percent object
  cents usd eur gbp net gross`);

/** A name that ends in one of these is a timestamp. */
export const TIME_ENDINGS = words(`
  at date time timestamp ts datetime asof since until created updated modified expires expiry epoch
  sync synced fetched retrieved refreshed`);

/** The fields that say how old data is, best first. They are tried when a contract has a horizon but no `timestamp`. */
export const FRESHNESS_FIELDS = [
  ...words("as_of as_of_date updated_at last_updated last_updated_at modified_at last_modified updated timestamp"),
];

/** A name that ends in one of these is free text or bookkeeping. What lies beneath it is ignored too. */
export const NOISE_ENDINGS = words(`
  note notes memo comment comments description message messages msg text summary reason explanation body snippet
  remarks subject answer recommendation advice suggestion instructions detail details content excerpt preview hint warning warnings error errors tags labels url uri href link links
  cursor token etag nonce signature checksum hash page pages more pagination paging meta metadata headers
  latency duration elapsed took ms seconds ttl cached hit attempt attempts retries version revision debug
  query source confidence relevance history changes changelog timeline`);

/** What lies beneath a name with one of these words is not how things stand now, even if a contract asks for it. */
export const NOT_CURRENT = words(
  "history changes changelog timeline previous prev old prior former original before query",
);

/** Whole names that describe the reply, not the record. */
export const BOOKKEEPING = words(`
  count total_count result_count num_results success ok found exists rank index position status_code
  limit offset remaining usage provider server host service backend system source_system served_by tool tool_name api endpoint
  schema freshness staleness data_age data_age_days age_days total_results records_found rows_returned`);

/** A name that starts with one of these is about another moment or another page. */
export const NOISE_BEGINNINGS = words("previous prev old prior former original before next http page cache");

/** Keys that only hold the answer, and say nothing about it. */
export const WRAPPERS = words(`
  data result results response output payload value values item items record records row rows entry entries hits
  matches list edges node nodes content body detail details info attributes fields properties object document current
  latest answer`);

/** The first of these three kinds of verb in a tool's name says what it does, where nothing else does. */
export const READ_VERBS = words(`
  get list search find fetch read lookup look query check retrieve load show view describe verify validate inspect
  track count`);

export const SEND_VERBS = words("send notify announce broadcast");

export const WRITE_VERBS = words(`
  create add insert upsert update edit modify change patch put post set write save store delete remove clear reset
  purge drop cancel refund charge pay transfer withdraw deposit debit credit void capture settle issue place book
  reserve release schedule reschedule submit approve reject deny decline accept confirm adjudicate assign unassign
  reassign close reopen resolve escalate complete finish mark move rename merge archive restore enable disable activate
  deactivate suspend resume pause lock unlock freeze unfreeze block unblock grant revoke start stop restart run execute
  exec apply process deploy publish upload import sync ship dispatch reroute fulfill return register enroll subscribe
  unsubscribe upgrade downgrade renew terminate adjust increment decrement toggle buy sell purchase checkout commit
  push rollback replace correct fix amend link unlink attach detach redeem mutate mutation bash shell
  appeal overturn override reverse revert undo expedite extend waive dispute flag ban invite promote demote convert
  transition finalize acknowledge authorize rebook reprocess resubmit reactivate reinstate restock provision scale
  reboot migrate rotate sign`);

/** Verbs that only look or ask. They count where a name starts with one and has no other, as many are nouns too. */
export const LOOKING_VERBS = words(`
  analyze analyse assess audit browse calculate classify compare compute diagnose display download estimate evaluate
  examine explain export identify investigate locate match monitor peek ping poll predict preview print probe pull
  recall render research review scan score see select simulate summarize summarise test trace translate watch
  consult explore grab observe obtain think is has can does`);

/** These name a thing as often as an act. In `refund_status` and `run_credit_check`, the last word says which. */
export const ALSO_NOUNS = words(`
  refund charge transfer deposit debit credit issue book schedule release return purchase checkout commit store post
  process run dispatch appeal dispute flag`);

export const READ_ENDINGS = words("get lookup search fetch check status history");

/** A tool with no verb whose name ends in one of these is named for what it returns. */
export const DATA_ENDINGS = words("details detail info data overview summary results");

/** Words in a tool's name, besides the verbs that read, that are not the thing it returns. */
export const NOT_NOUNS = words("up all my latest tool api");

/** In a tool's name, what follows one of these is the input: `orders_by_customer`. */
export const PREPOSITIONS = words("by for from with in of");

/** In a tool's name, a second verb follows one of these. */
export const CONJUNCTIONS = words("and or then");

/** Arguments that list the fields to return. */
export const FIELD_LIST_ARGUMENTS = words(`
  fields select columns properties return_fields include_fields fields_requested requested_fields required_fields`);

/** Values that stand for no value. */
export const PLACEHOLDERS = words("null none nil undefined unknown n/a na tbd redacted [redacted] <redacted> masked");

/** The states of a job that is at work, whose counts grow. Here and below, a value's words are run together. */
export const RUNNING = words("queued running processing inprogress working started starting");

/** The states of work in progress. A later read will rightly say something else. */
export const IN_PROGRESS: ReadonlySet<string> = new Set([
  ...RUNNING,
  ...words("pending waiting scheduled submitted initiated provisioning creating updating deleting cancelling"),
]);

/** What a write may also report when it has only begun. */
export const ONLY_BEGUN = words("accepted received created new requested sent");
