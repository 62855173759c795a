# The default chain, with a log event for each tool call and metrics for each tool. All three go to one OTLP/HTTP endpoint.
#   BACKEND_URL=http://localhost:14318 spanward --config pipelines/tool-health.yaml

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
  redact:

connectors:
  log_calls:
  tool_health: # feed it before any sampling, so that it sees every call

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL:-http://localhost:14318}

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
        - redact
      exporters: [otlp_http, tool_health]
    # Coding agents send their tool calls as log records.
    logs/calls:
      receivers: [otlp]
      exporters: [log_calls]
    logs/health:
      receivers: [tool_health]
      exporters: [otlp_http]
    metrics/health:
      receivers: [tool_health]
      exporters: [otlp_http]
