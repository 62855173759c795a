# yaml-language-server: $schema=docs/reference/config.schema.json
# Agents send OTLP here. spanward scrubs, judges and redacts it, and fans it out to Jaeger and Tempo.
#   spanward validate --config config.example.yaml
#   spanward --config config.example.yaml

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:SPANWARD_GRPC_ENDPOINT:-localhost:4317}
      http:
        endpoint: ${env:SPANWARD_HTTP_ENDPOINT:-localhost:4318}

# A bare key gives a stage its defaults. docs/reference/components.md lists every setting.
processors:
  scrub_secrets: # first, so that no secret is ever held
  normalize_genai:
  validate_genai:
  group_by_trace:
    settle: 6s # SDKs flush every 5 seconds, and a server's spans often follow the root
  check_schemas:
  classify_layers:
  verify_outcomes:
  calibrate:
  track_flow:
  summarize_run:
  redact: # last, because judging needs the content
    tier: metadata

# Jaeger and Tempo both listen on 4317 too. On one machine, give them other ports:
#   docker run -p 127.0.0.1:14317:4317 -p 127.0.0.1:16686:16686 jaegertracing/jaeger
# and publish Tempo's 4317 as 24317.
connectors:
  log_calls:

exporters:
  otlp_grpc/jaeger:
    endpoint: ${env:JAEGER_ENDPOINT:-localhost:14317}
    tls: { insecure: true }
  otlp_grpc/tempo:
    endpoint: ${env:TEMPO_ENDPOINT:-localhost:24317}
    tls: { insecure: true }
    max_attribute_bytes: 2048 # Tempo would cut longer values blindly, in the middle of their JSON
  debug:
    verbosity: runs # one line per run, with its verdict
  nop:

# What you know about your tools. All of it is optional, and each line makes a verdict surer.
tools:
  search_claims:
    read_only: true
    entity: [member_id] # which record a result is about
    fields: [member_id, claim_status, adjudication_date] # what the next step needs
    timestamp: as_of # how old the data is
    horizon: 30d
  check_eligibility:
    read_only: true
    entity: [member_id]
  send_email: { irreversible: true, outbound: true }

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
      exporters: [otlp_grpc/jaeger, otlp_grpc/tempo, debug]
    # Agents send all three signals to one endpoint, but Jaeger and Tempo take only traces.
    # Replace nop with an exporter to keep these.
    logs:
      receivers: [otlp]
      processors: [scrub_secrets, redact]
      exporters: [nop]
    # Coding agents send their tool calls as log records.
    logs/calls:
      receivers: [otlp]
      exporters: [log_calls]
    metrics:
      receivers: [otlp]
      processors: [scrub_secrets, redact]
      exporters: [nop]
