# Judge once, then send metadata to Jaeger, structured payloads to Tempo and full payloads to the vault.
#   export SPANWARD_VAULT_TOKEN=$(openssl rand -hex 32)
#   spanward --config pipelines/three-tiers.yaml
#   spanward vault get <the spanward.vault.ref of a span>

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
  verify_outcomes:
  calibrate:
  track_flow:
  summarize_run:
  redact/metadata: { tier: metadata }
  redact/structured: { tier: structured }
  redact/full: { tier: full }

connectors:
  forward:
  log_calls:

exporters:
  otlp_grpc/jaeger:
    endpoint: ${env:JAEGER_ENDPOINT:-localhost:14317}
    tls: { insecure: true }
  otlp_grpc/tempo:
    endpoint: ${env:TEMPO_ENDPOINT:-localhost:24317}
    tls: { insecure: true }
    max_attribute_bytes: 2048
  vault:
    retention: 24h
    readers:
      on_call:
        token: ${env:SPANWARD_VAULT_TOKEN:-}
        purge: true
  nop:

service:
  pipelines:
    traces:
      receivers: [otlp, log_calls]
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
      exporters: [forward]
    traces/metadata:
      receivers: [forward]
      processors: [redact/metadata]
      exporters: [otlp_grpc/jaeger]
    traces/structured:
      receivers: [forward]
      processors: [redact/structured]
      exporters: [otlp_grpc/tempo]
    traces/full:
      receivers: [forward]
      processors: [redact/full]
      exporters: [vault]
    # Several instrumentations put their prompts in logs.
    logs:
      receivers: [otlp]
      processors: [scrub_secrets, redact/full]
      exporters: [vault]
    # Coding agents send their tool calls as log records.
    logs/calls:
      receivers: [otlp]
      exporters: [log_calls]
    metrics:
      receivers: [otlp]
      processors: [scrub_secrets, redact/metadata]
      exporters: [nop]
