# Judge each run, and send it to Langfuse with its text readable: secrets are gone, and identifiers are pseudonyms.
#   export LANGFUSE_URL=https://cloud.langfuse.com   # your region's address, or your own server's
#   export LANGFUSE_AUTH=$(printf %s "$LANGFUSE_PUBLIC_KEY:$LANGFUSE_SECRET_KEY" | base64 | tr -d '\n')
#   spanward --config pipelines/langfuse.yaml
# It is tested against a mock of Langfuse's documented endpoint, and has not been run against a real Langfuse.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:SPANWARD_GRPC_ENDPOINT:-localhost:4317}
      http:
        endpoint: ${env:SPANWARD_HTTP_ENDPOINT:-localhost:4318}

processors:
  scrub_secrets:
  normalize_genai:
  validate_genai:
  group_by_trace:
  check_schemas:
  classify_layers:
    set_status: true # a call that failed in its result shows as an error
  verify_outcomes:
  calibrate:
  track_flow:
  summarize_run:
  redact:
    tier: full
    # Found by their form. People's names, street addresses and other facts in words still leave.
    pseudonymize: [email, phone, card, iban, national_id, ip, home]

connectors:
  log_calls:
  log_secrets:

exporters:
  otlp_http/langfuse: # it has no gRPC endpoint
    endpoint: ${env:LANGFUSE_URL:-http://localhost:3000}/api/public/otel
    headers:
      Authorization: Basic ${env:LANGFUSE_AUTH}
      x-langfuse-ingestion-version: "4" # without it, spans can take ten minutes to show
  debug:
    verbosity: runs
  nop:

service:
  pipelines:
    traces:
      receivers: [otlp, log_calls, log_secrets]
      processors:
        - scrub_secrets
        - normalize_genai
        - validate_genai
        - group_by_trace
        - check_schemas
        - classify_layers
        - verify_outcomes
        - calibrate
        - track_flow
        - summarize_run
        - redact
      exporters: [otlp_http/langfuse, debug]
    # Langfuse stores only traces. Logs are read for coding agents' tool calls and for secrets, and go no further.
    logs/calls:
      receivers: [otlp]
      exporters: [log_calls]
    logs:
      receivers: [otlp]
      processors: [scrub_secrets]
      exporters: [log_secrets]
    metrics:
      receivers: [otlp]
      exporters: [nop]
