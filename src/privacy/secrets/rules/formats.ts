import { atLeast, type FormatRule } from "./format-rule.ts";

const hex = (count: number) => atLeast(count, "[\\da-fA-F]");
const alnum = (count: number) => atLeast(count, "[A-Za-z\\d]");
const word = (count: number) => atLeast(count, "\\w");
const url64 = (count: number) => atLeast(count, "[\\w-]");
const base64 = (count: number) => `${atLeast(count, "[\\w+/-]")}={0,2}`;
/** Dots may join parts, but a last one ends the sentence. */
const dotted = (count: number) => `${atLeast(count - 1, "[\\w.-]")}[\\w-]={0,2}`;
const END = "(?![A-Za-z\\d])";

/**
 * Credentials that are recognized by their own format. Lengths are minimums, set below the real ones, because formats drift and
 * SDKs cut values short.
 */
export const FORMATS: readonly FormatRule[] = [
  // Models and agent tooling
  { rule: "openai", prefixes: ["sk-proj-", "sk-svcacct-", "sk-service-", "sk-admin-"], body: url64(16) },
  { rule: "openai", lead: "sk-[A-Za-z\\d]{20}", prefixes: ["T3BlbkFJ"], body: alnum(8) },
  { rule: "anthropic", prefixes: ["sk-ant-"], body: url64(16) },
  { rule: "openrouter", prefixes: ["sk-or-v1-"], body: hex(16) },
  { rule: "langfuse", prefixes: ["sk-lf-"], body: url64(16) },
  { rule: "api_key", prefixes: ["sk-", "sk_"], body: url64(20), ambiguous: true },
  { rule: "google_api", prefixes: ["AIza"], body: url64(30), ambiguous: true },
  { rule: "google_api", prefixes: ["AQ.Ab8"], body: url64(20) },
  { rule: "azure", lead: "[A-Za-z\\d]{40,64}", prefixes: ["JQQJ99"], body: alnum(8) },
  { rule: "bedrock", prefixes: ["ABSK"], body: base64(60), ambiguous: true },
  { rule: "bedrock", prefixes: ["bedrock-api-key-"], body: base64(30) },
  { rule: "groq", prefixes: ["gsk_"], body: alnum(30) },
  { rule: "xai", prefixes: ["xai-"], body: url64(40), ambiguous: true },
  { rule: "hugging_face", prefixes: ["hf_", "api_org_"], body: alnum(30), ambiguous: true },
  { rule: "replicate", prefixes: ["r8_"], body: alnum(30), ambiguous: true },
  { rule: "perplexity", prefixes: ["pplx-"], body: alnum(30) },
  { rule: "together", prefixes: ["tgp_v1_"], body: url64(20) },
  { rule: "cerebras", prefixes: ["csk-"], body: alnum(40) },
  { rule: "nvidia", prefixes: ["nvapi-"], body: url64(30) },
  { rule: "cursor", prefixes: ["key_"], body: hex(64), ambiguous: true },
  { rule: "langsmith", prefixes: ["lsv2_pt_", "lsv2_sk_"], body: word(20) },
  { rule: "wandb", prefixes: ["wandb_v1_"], body: word(20) },
  { rule: "pinecone", prefixes: ["pcsk_"], body: word(30) },
  { rule: "firecrawl", prefixes: ["fc-"], body: `[\\da-f]{32}${END}`, ambiguous: true },
  { rule: "tavily", prefixes: ["tvly-"], body: url64(20) },

  // Clouds and infrastructure
  { rule: "aws_key_id", prefixes: ["AKIA", "ASIA", "ABIA", "ACCA"], body: `[A-Z\\d]{16}${END}`, startsWord: true },
  { rule: "aws_session", prefixes: ["IQoJb3JpZ2lu", "FwoGZXIvYXdz", "FQoGZXIvYXdz"], body: base64(60) },
  { rule: "google_oauth", prefixes: ["ya29."], body: dotted(20) },
  { rule: "google_oauth", prefixes: ["1//"], body: url64(40), ambiguous: true },
  { rule: "google_oauth", prefixes: ["GOCSPX-"], body: url64(20) },
  { rule: "entra", lead: "[\\w.~-]{3}\\d", prefixes: ["Q~"], body: atLeast(31, "[\\w.~-]") },
  { rule: "cloudflare", prefixes: ["cfk_", "cfut_", "cfat_"], body: alnum(40) },
  { rule: "digitalocean", prefixes: ["dop_v1_", "doo_v1_", "dor_v1_"], body: hex(20) },
  { rule: "vercel", prefixes: ["vcp_", "vci_", "vca_", "vcr_", "vck_"], body: url64(40), ambiguous: true },
  { rule: "heroku", prefixes: ["HRKU-"], body: url64(30) },
  { rule: "fly", prefixes: ["FlyV1 "], body: `${atLeast(40, "[\\w+/=,-]")}(?<!,)` },
  { rule: "databricks", prefixes: ["dapi"], body: `${hex(32)}(?:-\\d)?`, startsWord: true },
  { rule: "supabase", prefixes: ["sb_secret_"], body: url64(20) },
  { rule: "supabase", prefixes: ["sbp_"], body: word(36), ambiguous: true },
  { rule: "neon", prefixes: ["napi_"], body: alnum(48) },
  { rule: "planetscale", prefixes: ["pscale_tkn_", "pscale_pw_", "pscale_oauth_"], body: atLeast(20, "[\\w.=-]") },
  { rule: "mongodb_atlas", prefixes: ["mdb_sa_sk_"], body: url64(20) },
  { rule: "vault", prefixes: ["hvs.", "hvb.", "hvr."], body: url64(24) },
  { rule: "terraform", lead: "[A-Za-z\\d]{14}", prefixes: [".atlasv1."], body: url64(20) },
  { rule: "onepassword", prefixes: ["ops_eyJ"], body: base64(30) },
  {
    rule: "doppler",
    prefixes: ["dp.pt.", "dp.st.", "dp.ct.", "dp.sa.", "dp.scim.", "dp.audit."],
    body: `(?:[\\w-]{1,64}\\.)?${alnum(30)}`,
  },
  { rule: "tailscale", prefixes: ["tskey-"], body: url64(20) },

  // Code hosts and registries
  { rule: "github", prefixes: ["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], body: alnum(20) },
  { rule: "github", prefixes: ["ghs_"], body: `\\d{1,20}_${dotted(20)}` },
  { rule: "github", prefixes: ["github_pat_"], body: word(20) },
  { rule: "gitlab", prefixes: ["glpat-", "gldt-", "glrt-", "glcbt-", "glptt-"], body: dotted(20) },
  { rule: "atlassian", prefixes: ["ATATT3"], body: atLeast(30, "[\\w=-]") },
  { rule: "npm", prefixes: ["npm_"], body: alnum(32) },
  { rule: "pypi", prefixes: ["pypi-AgE"], body: url64(30) },
  { rule: "docker_hub", prefixes: ["dckr_pat_", "dckr_oat_"], body: url64(20) },

  // Chat, business and monitoring
  {
    rule: "slack",
    prefixes: ["xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxo-", "xoxe-", "xoxc-", "xapp-"],
    body: `\\d${url64(16)}`,
  },
  { rule: "slack", prefixes: ["xoxd-"], body: atLeast(30, "[\\w+/=%-]") },
  { rule: "discord", prefixes: [], body: `[MNO][\\w-]{22,27}\\.[\\w-]{6}\\.${url64(27)}`, ambiguous: true },
  { rule: "telegram", lead: "\\d{8,12}", prefixes: [":A"], body: `[\\w-]{34}(?![\\w-])` },
  { rule: "twilio", prefixes: ["SK"], body: `[\\da-f]{32}${END}`, startsWord: true },
  { rule: "sendgrid", prefixes: ["SG."], body: `[\\w-]{16,40}\\.${url64(16)}` },
  { rule: "notion", prefixes: ["ntn_"], body: alnum(30) },
  { rule: "linear", prefixes: ["lin_api_"], body: alnum(20) },
  { rule: "figma", prefixes: ["figd_"], body: url64(30) },
  { rule: "postman", prefixes: ["PMAK-"], body: url64(30) },
  { rule: "stripe", prefixes: ["sk_live_", "sk_test_", "rk_live_", "rk_test_"], body: alnum(10) },
  { rule: "stripe", prefixes: ["whsec_"], body: base64(24) },
  { rule: "shopify", prefixes: ["shpat_", "shpca_", "shppa_", "shpss_"], body: hex(20) },
  { rule: "square", prefixes: ["sq0atp-", "sq0csp-"], body: url64(20) },
  { rule: "square", prefixes: ["EAAA"], body: "(?![\\w-]{0,56}AAAA)[\\w-]{22,60}(?![\\w+/-])", ambiguous: true },
  { rule: "grafana", prefixes: ["glsa_"], body: word(30) },
  { rule: "grafana", prefixes: ["glc_"], body: base64(32), ambiguous: true },
  { rule: "sentry", prefixes: ["sntryu_", "sntrys_"], body: atLeast(30, "[\\w+/=]") },
  { rule: "new_relic", prefixes: ["NRAK-"], body: alnum(20) },

  // Standards
  {
    rule: "jwt",
    lead: "e[yw][\\w-]{8,8192}",
    prefixes: [".eyJ", ".ewo", ".eyA", ".ew0", ".e30"],
    body: "[\\w-]*={0,2}(?:\\.[\\w-]*)?",
  },
  // Encrypted tokens, and signed ones whose payload is not JSON.
  { rule: "jwt", prefixes: ["eyJ"], notAfter: "[\\w-]", body: `[\\w-]{12,8192}\\.[\\w-]*\\.${dotted(16)}` },
  { rule: "age", prefixes: ["AGE-SECRET-KEY-1"], body: alnum(20) },
];
