# Judge each run, and send it to Arize Phoenix with its text readable: secrets are gone, and identifiers are pseudonyms.
#   pip install arize-phoenix "opentelemetry-sdk<1.46"   # Phoenix 20.26 fails at start with a newer SDK
#   PHOENIX_GRPC_PORT=14317 phoenix serve   # its own default, 4317, is spanward's too
#   spanward --config pipelines/phoenix.yaml
# For a Phoenix elsewhere set PHOENIX_URL, and PHOENIX_API_KEY if it asks for a sign-in.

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
  otlp_http/phoenix:
    endpoint: ${env:PHOENIX_URL:-http://localhost:6006}
    headers:
      Authorization: Bearer ${env:PHOENIX_API_KEY:-none}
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
      exporters: [otlp_http/phoenix, debug]
    # Phoenix stores only traces. Logs are read for coding agents' tool calls and for secrets, and go no further.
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
