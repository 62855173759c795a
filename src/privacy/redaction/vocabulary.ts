/**
 * The words that may leave in free text: span names, URL paths and normalized error messages. They describe software,
 * not people. Add the plain form, in lower case; plurals and forms in -ed, -ing and -er follow from it. Never add a word
 * that is a common given name or says something sensitive about a person.
 */
const WORDS = {
  actions: `
    abort accept ack acquire act add aggregate allow analyse analyze answer append apply approve archive ask assemble
    assign attach authenticate authorize await begin bind block boot browse build calc calculate call cancel capture
    change check choose classify clean cleanup clear click clone close collect combine commit compact compare compile
    complete compose compress compute configure confirm connect consume convert copy count crawl create critique decide
    decode decrypt delegate delete deliver deploy dequeue describe deserialize detect disconnect discover dispatch do
    download draft drop edit elicit embed emit encode encrypt end enqueue enrich enter evaluate exec execute exit expand
    explain export extract fetch filter finalize find finish flush format forward generate get grade guard handle
    handoff head import index infer ingest init initialize insert inspect install invoke join judge launch list listen
    load lock log login logout lookup make map match merge migrate modify monitor move navigate normalize notify observe
    open orchestrate pack parse patch pause persist ping place plan poll post predict prepare process produce publish
    pull push put query rank read reason receive record redact redirect reduce reflect refresh register release remove
    render reply report request rerank reserve reset resolve respond restore resume retrieve retry return review rewrite
    roll rollback route run sample sanitize save scan schedule score scrape search select send serialize serve set
    settle setup shutdown sign sleep sort split start stop store stream submit subscribe summarize sync test think
    tokenize track transcribe transfer transform translate triage trigger try unsubscribe update upload upsert use
    validate verify wait warm watch work wrap write`,
  agents: `
    accepted agent agentic ai analyst assistant audio bot cache cached candidate chain chat choice chunk citation compat
    completion content context conversation copilot cost creation crew critic cycle decision embedding elicitation eval
    evaluation expert function gen genai generation generative generic graph guardrail history human image inference
    input instruction invocation iteration knowledge llm loop mcp memory message modality model moderation node output
    part pipeline prediction prompt provider question rag realtime research response result retrieval role root round
    skill specialist speech step summary supervisor swarm system task team template text thought thread token tool
    transcript turn tutor usage user vector video vision voice workflow`,
  roles: `
    adviser advisor architect auditor coach concierge consultant coordinator designer developer engineer lead navigator
    officer representative scientist senior strategist`,
  parameters: `
    definition dimension encoding explanation fingerprint frequency label penalty presence previous seed temperature tier top
    variable`,
  software: `
    access account action activity address admin api app application argument args array artifact async attempt
    attribute audit auth authentication authorization backend background base bash batch blob body boolean branch broker
    browser bucket buffer byte callback certificate channel child class cli client cloud cluster code collection column
    command component config configuration connection console container controller core cpu credential cron current
    cursor data database dataset date db default demo dependency detail directory disk dns doc document domain
    downstream duration edge email endpoint engine entity entry env environment event example execution external
    extension feature feedback field file final first flag flow folder form frontend gateway global group handshake
    header health healthcheck healthz hello hook host id inbound info inner instance integer integration interaction
    internal item job key kwargs lambda last late latency layer legacy length level library lifecycle limit line link
    live liveness local logic mail main manager media member meta metadata method metric middleware mode module multi
    name namespace native network new next notification number object offset old op operation option origin outbound
    outer package page parallel param parameter parent path payload peer permission phase pod policy pool port probe
    profile progress project property protocol proxy public queue quota range rate raw readiness ready readyz region
    registry remote repo repository resource row rule runtime sandbox scheme schema scope sdk second secure security
    segment sequence server service session setting shell signal signature single site size slow fast small large big
    snapshot socket source span stage startup state statement static status storage string struct sub subscription
    table tag target telemetry third time timer title topic total trace transaction transport type unit upstream uri url
    util value version view web webhook window workspace world`,
  business: `
    balance basket billing booking calendar carrier cart case catalog checkout claim company contact contract coverage
    customer delivery flight hotel inventory invoice issue ledger location order organization owner payment price product
    purchase quote recipient recommendation refund reservation sale shipment shipping shop stock support ticket travel
    vendor weather`,
  technologies: `
    adk amqp amz anthropic autogen aws azure bedrock chroma claude codex cohere converse crewai css django dynamodb
    elasticsearch express fastapi fastmcp flask fs gcp gemini git github google graphql groq grpc haystack html http
    https instrumentation io js json jsonrpc jwt kafka langchain langfuse langgraph langsmith litellm llama llamaindex
    logfire mastra milvus mistral modelcontextprotocol mongodb mysql net oauth ollama openai openapi openinference opentelemetry otel otlp pdf
    pg pinecone postgres postgresql pydantic python qdrant rabbitmq react redis rest rpc runnable smtp sns sql sqlite sqs
    sse ssl stdio strands streamable tcp tls traceloop udp utf vercel vertex weaviate websocket ws xml yaml`,
  errors: `
    already available bad broken busy cannot conflict constraint corrupt could crash deadline deadlock defined denied
    deny deprecated description disabled duplicate empty error exceed exception exhausted exist expect expire fail
    failure false fatal fault forbidden found hang healthy illegal implement incomplete incorrect insufficient interrupt
    contradiction mostly stale
    invalid known locked long malformed many max maximum min minimum mismatch missing must non none null occur ok
    overflow overload panic pending permitted please precondition reach refuse reject require success successful syntax
    temporarily terminate throttle timeout too true unable unauthenticated unauthorized unavailable undefined unexpected
    unhandled unhealthy unknown unprocessable unreachable unrecognized unsupported valid validation violation warn
    warning well wrong`,
  expressions: `
    bound character comparison conversion division exponent expression int macro modulo numeric optional regular timestamp
    uint unreadable zero`,
  judgements: `
    blocklist eos factual good hallucinate high intervene irrelevant low medium negative neutral other partial
    pass poor positive prohibit recitation refusal relevant safe safety skip spii toxic uncertain unrelated unsafe
    unspecified yes`,
  coding: `
    auto automate auxiliary breakdown builtin compaction correction dev down efficiency escalate exact flexible followup fuzzy
    goal heap hunk manual mention miss normal ops outcome percent performance permanent plugin
    preparation prod production prs ratio recover regex regression retention rss standalone subagent survey sweep temporary terminal ui vote xhigh`,
  scopes: `
    analytics asset board campaign comment crm deal discussion drive employee expense finance full gist gmail hr identity
    incident mailbox manage me meeting note offline openid org own payout payroll payslip people photo reaction readonly
    readwrite self sheet spreadsheet webinar wiki`,
  grammar: `
    a after again all an and any are as at be been before but by can did does during each for from has have in into is
    it my no not of on one only or out over per such than that the this to two up via was were when while with without x`,
};

/** "Assistant", "agent", "bot", "expert" and the like, in Chinese, Japanese and Korean. */
export const UNSPACED_ROLES =
  "助手 助理 代理 智能体 智能體 机器人 機器人 专家 專家 顾问 顧問 客服 分析师 工具 服务 工作流 エージェント アシスタント ボット 担当 ツール 에이전트 어시스턴트 도우미 봇".split(
    " ",
  );

export const GRAMMAR: ReadonlySet<string> = new Set(WORDS.grammar.trim().split(/\s+/));

export const VOCABULARY: ReadonlySet<string> = new Set(Object.values(WORDS).flatMap((row) => row.trim().split(/\s+/)));
