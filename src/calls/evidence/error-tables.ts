import type { Cause } from "../dialects/cause.ts";

/** Error codes and class names, tested on `error.type` and `exception.type` less any module path. First match wins. */
export const ERROR_TYPES: readonly (readonly [RegExp, Cause])[] = [
  [/^(?:tool_error|mcp_tool_error|MCP_CLIENT_TOOL_EXECUTION_FAILED|ToolError)$/i, "tool_error"],
  [/^(?:ToolException|execution_failed)$/, "error_result"],
  [/^(?:ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(?:HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT|gaierror)$/, "unreachable"],
  [/^(?:Connect(?:Timeout)?(?:Error|Exception)?|ConnectionRefused(?:Error)?|UnknownHostException)$/, "unreachable"],
  [/^(?:ClientConnector\w*Error|NewConnectionError|NameResolutionError|NOT_CONNECTED)$/, "unreachable"],
  [/^(?:connection_?refused|(?:dns|tls|ssl)_?(?:error|failure)|(?:Host|Network)_?Unreachable|EPROTO)$/i, "unreachable"],
  [/^(?:ERR_(?:TLS|SSL|CERT)_\w+|SSL\w*(?:Error|Exception)|\w*SELF_SIGNED_CERT\w*)$/, "unreachable"],
  [/^CERT_(?:HAS_EXPIRED|NOT_YET_VALID|UNTRUSTED|REVOKED|SIGNATURE_FAILURE)$/, "unreachable"],
  [/^UNABLE_TO_(?:VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT(?:_LOCALLY)?)$/, "unreachable"],
  [
    /^(?:ECONN(?:RESET|ABORTED)|EPIPE|ETIMEDOUT|UND_ERR_(?:SOCKET|CLOSED)|connection_(?:closed|reset|lost)|Socket(?:Error|Exception))$/i,
    "connection_lost",
  ],
  [
    /^(?:ConnectionReset|ConnectionClosed|BrokenPipe|RemoteProtocol|ServerDisconnected|(?:Broken|Closed)Resource)Error$/,
    "connection_lost",
  ],
  [/^(?:(?:API)?Connection|Network|Transport|Proxy)_?(?:Error|Exception|Failure|Failed)$/i, "network"],
  [
    /^(?:(?:Service_?)?Unavailable|Bad_?Gateway|Too_?Many_?Requests|Rate_?Limit(?:ed|_?Exceeded)?)(?:_?Error)?$/i,
    "network",
  ],
  [/^(?:RESOURCE_EXHAUSTED|OpError|ReadError|EndOfStream)$/, "network"],
  [/(?:^|_)timed?_?out(?:_?(?:error|exception))?$|^DEADLINE_EXCEEDED$/i, "timeout"],
  [/Timed?[Oo]ut(?:Error|Exception|Expired)?$/, "timeout"],
  [
    /^(?:Unauthorized(?:Error)?|Authentication_?Error|CLIENT_HTTP_AUTHENTICATION|invalid_token|UNAUTHENTICATED)$/i,
    "invalid_token",
  ],
  [
    /^(?:InsufficientScopeError|insufficient_scope|CLIENT_HTTP_FORBIDDEN|PERMISSION_DENIED|[Ff]orbidden(?:Error)?)$/,
    "insufficient_scope",
  ],
  [
    /^(?:(?:AI_)?NoSuchToolError|ToolNotFound\w*|tool_not_(?:registered|found)|unknown_tool|method_not_found)$/,
    "unknown_tool",
  ],
  [
    /^(?:(?:AI_)?InvalidTool(?:Input|Arguments)Error|invalid_tool_params|ToolInputParsingException)$/,
    "invalid_arguments",
  ],
  [/^INVALID_RESULT$/, "invalid_output"],
  [/^(?:(?:Graph|Node)Interrupt|ApprovalRequired|CallDeferred|UrlElicitationRequiredError)$/, "waiting"],
  [/^policy_violation$/, "declined"],
  [/^(?:cancell?ed|Cancell?(?:ed|ation)(?:Error|Exception)|AbortError|UND_ERR_ABORTED|ABORT_ERR)$/i, "cancelled"],
  [/^(?:MCP|CLIENT_HTTP_|Sdk\w*Error$|StreamableHTTP|SseError$|ProtocolError$)/i, "mcp_client"],
  [/^(?:_OTHER|unknown|HTTP_ERROR)$/, "failure"],
  [/ExceptionGroup$/, "cause_withheld"],
  // An HTTP client raises these of any status, so they are no ordinary exception.
  [/^(?:HTTP(?:Status)?Error|HttpRequestException|AxiosError)$/, "cause_withheld"],
];

/** The user must visit a URL before the call can go on. */
export const URL_ELICITATION_CODE = "-32042";

/** Client SDKs raise these JSON-RPC codes themselves, and servers use them freely. This is what one means with no message. */
export const CLIENT_RPC_CODES = new Map<string | undefined, Cause>([
  ["-32000", "failure"],
  ["-32001", "timeout"],
]);

/** Exceptions that frameworks throw to steer the run. The call did not fail. */
export const CONTROL_FLOW = /^(?:[\w.]+\.)?(?:ParentCommand|GraphBubbleUp)\b/;

const REASONS =
  "Bad Request|Unauthorized|Forbidden|Not Found|Conflict|Unprocessable|Validation Failed|Payment Required|Method Not Allowed|Gone|Too Many Requests|Internal Server Error|" +
  "Bad Gateway|Service (?:Temporarily )?Unavailable|Gateway Time-?out|(?:Client|Server) Error";

/** Words in the message of a call that failed. The code is the group of that name, or the one the words stand for. */
export const PHRASES: readonly (readonly [words: RegExp, cause: Cause, code?: string])[] = [
  [/\b(?<code>ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(?:HOST|NET)UNREACH|Connect(?:Error|Timeout))\b/, "unreachable"],
  [/connection refused|connection attempts failed|getaddrinfo|name or service not known|no such host/i, "unreachable"],
  [/failure in name resolution|certificate (?:verify failed|has expired)|self.signed certificate/i, "unreachable"],
  [/\bconnect timeout\b|cannot connect to host|no route to host|(?:network|host) is unreachable/i, "unreachable"],
  [
    /\bDNS (?:lookup|resolution|error)|NAME_NOT_RESOLVED|(?:not|unable to|failed to) resolve host|nodename nor servname/i,
    "unreachable",
  ],
  [
    /\b(?:TLS|SSL)(?: handshake| error|: )|\bx509: |unable to (?:verify the first|get local issuer) cert/i,
    "unreachable",
  ],
  // Windows words these in the user's language, but keeps their numbers.
  [
    /\b(?:WinError|Errno|os error|Exception \(|WSA\w+)\W{0,2}(?<code>1006[15]|10051|11001)\b|actively refused/i,
    "unreachable",
  ],
  [
    /\b(?:WinError|Errno|os error|Exception \(|WSA\w+)\W{0,2}(?<code>1005[34]|10060)\b|forcibly closed/i,
    "connection_lost",
  ],
  [/\bserver (?:process )?(?:has )?(?:exited|died|crashed|terminated)\b/i, "connection_lost"],
  [/\b(?<code>ECONNRESET|EPIPE|ETIMEDOUT)\b/, "connection_lost"],
  [/socket hang up|connection (?:was )?(?:reset|closed|lost|aborted)|other side closed/i, "connection_lost"],
  [/server disconnected|broken pipe|peer closed connection|\btransport (?:is |was )?closed/i, "connection_lost"],
  [/\bfetch failed\b|\bnetwork ?error\b|\bconnection error\b/i, "network"],
  [/^Not connected\.?$|\b(?:failed|unable) to connect to (?:\S+ port \d|(?:the )?(?:MCP )?server)/i, "network"],
  [
    /\btimed out\b|^timeout\.?$|\btimeout (?:of|after|exceeded|expired)|\b(?:connection|request|read) timeout|due to (?:\w+ )?timeout|deadline exceeded/i,
    "timeout",
  ],
  [/\b(?:HTTP(?:\/[\d.]+)?(?: error)?|status(?:[ _]?code)?|error code)\W{1,4}(?<code>[45]\d\d)\b/i, "http_status"],
  [new RegExp(String.raw`\b(?<code>[45]\d\d)\W{1,3}(?:${REASONS})`, "i"), "http_status"],
  [/(?:^(?=\d{3}$)|\b(?:responded|replied) with )(?<code>[45]\d\d)\b/i, "http_status"],
  [
    /(?:\bAPI (?:error|returned)|\brequest failed(?: with)?|Error\(|Exception\(|https?:\/\/\S{1,256}:)\W{0,3}(?<code>[45]\d\d)\b(?![./]\w)/i,
    "http_status",
  ],
  [/^Too Many Requests\b/i, "http_status", "429"],
  [/^Bad Gateway\b/i, "http_status", "502"],
  [/^Service (?:Temporarily )?Unavailable\b/i, "http_status", "503"],
  [/^Gateway Time-?out\b/i, "http_status", "504"],
  [/^Forbidden\.?$/, "http_status", "403"],
  [/\bPOSTing to endpoint\b/, "http_status"],
  // Python's MCP client says this, with JSON-RPC code -32603, of any HTTP refusal.
  [/\bServer returned an error response\b/, "status_withheld"],
  [/\b(?<code>invalid_token)\b/, "invalid_token"],
  [/(?:^|: |")Unauthorized(?:$|[".:])|\b(?:access|bearer) token (?:is |has )?(?:expired|invalid)/i, "invalid_token"],
  [/\binsufficient[ _]scope\b/i, "insufficient_scope"],
  [/(?:^|(?:error|exception|code|rpc|with|returned)\W{1,4}?|[([]|: )(?<code>-32[0-7]\d\d)\b(?!\.\d)/i, "rpc_error"],
  [/(?:^|: |["'])Method not found\b/, "rpc_error", "-32601"],
  [/\bMCP error -326\d\d: /, "server_reached"],
  [/\bUnsupported protocol version\b/i, "rpc_error", "-32022"],
  [
    /output validation error|structured content does not match|has an output schema but|invalid structured content/i,
    "invalid_output",
  ],
  [
    /input validation (?:error|failed)|invalid (?:arguments|params|parameters|(?:JSON |tool )?input for)/i,
    "invalid_arguments",
  ],
  [/\d validation errors?\b|did not match expected schema|tool validation failed/i, "invalid_arguments"],
  [/\b(?:is (?:a )?required|field required|missing required)\b|"Required"/i, "missing_argument"],
  [/\bnot found\b|\bno such\b|\bdoes not exist\b|\bunknown (?!error)\w+/i, "not_found"],
  [/\bMCP tool \S+ on server \S+ returned an error: /, "tool_error"],
  [/^Error executing tool \S+: /, "error_result"],
  [/\btool (?:call )?requires (?:approval|confirmation)|^(?:awaiting|waiting for) (?:\w+ )?approval/i, "waiting"],
  [
    /^(?:the |this )?tool (?:call|execution) (?:was |is )?(?:not approved|denied|rejected)|^(?:the )?user (?:rejected|declined)/i,
    "declined",
  ],
  // Further into a message, these words are about the tool's business: an order or a request that was cancelled.
  [
    /(?:^|Error: |error -\d+: )(?:the |this )?(?:tool )?(?:operation|request|call|task) (?:was )?(?:cancell?ed|aborted)\b/i,
    "cancelled",
  ],
  [/\bMCP\b|^Session terminated|POSTing to endpoint|Streamable HTTP|\bSSE error/i, "mcp_client"],
  [
    /\b(?:are|were) redacted\b|errors in a TaskGroup|^Tool execution failed\b|^An error occurred while running the tool\.(?: Please try again\.)?$/,
    "cause_withheld",
  ],
];

/** Each has the word "tool" or "function", and names the one that does not exist. Any other tool is no evidence. */
export const UNKNOWN_TOOL: readonly RegExp[] = [
  /\b(?:tool|function):? \W{0,2}([\w.:/-]{1,128})\W{0,2} (?:is |was )?(?:not (?:found|registered|available)|does not exist)/i,
  /\b(?:unknown|unavailable|no such|unrecognized) (?:tool|function)(?: name| available)?:? \W{0,2}([\w:/-]+(?:\.[\w:/-]+)*)/i,
  /\b(?:tool|function) not found:? \W{0,2}([\w:/-]+(?:\.[\w:/-]+)*)/i,
  /(?:^|\s)([\w.:/-]{1,128}) is not a valid tool\b/,
  /\bTool not found\W{1,8}data\W{1,8}tool_name\W{1,8}([\w.:/-]{1,128})/,
];

/** The same, where the message names no tool. */
export const NO_SUCH_TOOL =
  /\bno tool (?:with|by) (?:that|this|the) name|\bno tool (?:named|called) |(?:^|: )(?:tool not found|unknown tool|no such tool)\.?$/i;

/** How languages report a command that failed. A server that exited is no such command. */
export const FAILED_COMMAND =
  /(?<!server(?: process)? )\bexit(?:ed with(?: non-zero)?(?: exit)?)?[ _](?:code|status):? (-?[1-9]\d{0,9})\b/i;

/** LangChain's answer to a call that it never ran. It can be all that a trace shows of the call. */
export const REFUSED_BY_FRAMEWORK = /^Error: ([\w.:/-]{1,128}) is not a valid tool\b/;

/** How LangChain's MCP adapter names the tool that failed, where the span does not. */
export const TOOL_IN_MESSAGE = /^(?:MCP tool '|Error calling tool )([\w./-]{1,128})[':]/;

/** Where a server names the scope that it wants: a `WWW-Authenticate` challenge, or the SDK's account of one. */
export const REQUIRED_SCOPE = /\b(?:(?:required_)?scope\\?"?[=:] ?|scope: required )\\?"([\w.:/ -]{1,96})\\?"/i;

/** How SDKs open the text of an error. These count even where the framework dropped the flag that went with it. */
export const SDK_ERROR_OPENING =
  /^(?:MCP error -32\d{3}: |(?:Input|Output) validation error: |Error (?:executing|calling) tool \S+: |Unknown tool: |An error occurred while running the tool\.|Tool '\S+' timed out after |Tool execution was not approved\.|The tool call was denied\.)/;

/** The class that a message opens with. */
export const ERROR_CLASS = /^(?:Error: )?(?:[a-z_]\w{0,40}\.){0,6}(\w{1,60}(?:Error|Exception|Interrupt))(?::|\(| - )/;
