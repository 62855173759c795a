# A worker behind collector.yaml: it judges its share of the runs, and sends them to the back end and to dashboard.yaml.
# Run one for each core, each with a port and a state folder of its own.
#   export SPANWARD_KEY=…   # the same on every worker, so that equal values get equal hashes
#   SPANWARD_GRPC_ENDPOINT=localhost:5001 spanward --config deploy/worker.yaml --state-dir worker-1

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:SPANWARD_GRPC_ENDPOINT:-localhost:5001}

processors:
  memory_limiter:
    limit_mib: 512
  attributes/route:
    actions: [{ key: worker.route, action: delete }] # the Collector added it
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
    tier: metadata

connectors:
  log_calls:
  log_secrets:
  tool_health:

exporters:
  otlp_grpc/backend:
    endpoint: ${env:BACKEND_ENDPOINT:-localhost:14317}
    tls: { insecure: true }
  otlp_http/dashboard:
    endpoint: ${env:DASHBOARD_URL:-http://localhost:5318}
    sending_queue: { when_full: drop_oldest } # so that it never holds up the back end
  nop:

extensions:
  health_check:
    endpoint: ${env:SPANWARD_HEALTH_ENDPOINT:-localhost:0} # a free port, as workers may share a machine

service:
  extensions: [health_check]
  telemetry:
    metrics:
      readers: # alert on spanward_exporter_parked_items, and on full queues
        - pull:
            exporter:
              prometheus:
                host: ${env:SPANWARD_METRICS_HOST:-localhost}
                port: ${env:SPANWARD_METRICS_PORT:-0}
  pipelines:
    traces:
      receivers: [otlp, log_calls, log_secrets]
      processors:
        - memory_limiter
        - attributes/route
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
      exporters: [otlp_grpc/backend, otlp_http/dashboard, tool_health]
    # Coding agents send their tool calls as log records.
    logs/calls:
      receivers: [otlp]
      exporters: [log_calls]
    logs/incidents:
      receivers: [tool_health]
      exporters: [otlp_http/dashboard]
    # Replace nop with an exporter to keep these.
    logs:
      receivers: [otlp]
      processors: [attributes/route, scrub_secrets, redact]
      exporters: [nop, log_secrets]
    metrics:
      receivers: [otlp]
      processors: [scrub_secrets, redact]
      exporters: [nop]
