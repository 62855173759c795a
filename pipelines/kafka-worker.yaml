# A worker: reads its share of the partitions that kafka-edge.yaml writes, judges each trace whole, and exports it.
# Run one for each core, each with a state folder of its own; see docs/reference/scaling.md.
#   npm install @platformatic/kafka@2.15   # needs Node 22.22 or later
#   export SPANWARD_KEY=…   # the same on every edge and worker, so that equal values get equal hashes
#   KAFKA_BROKERS=kafka-1:9092,kafka-2:9092 spanward --config pipelines/kafka-worker.yaml --state-dir worker-1

receivers:
  kafka:
    brokers: ${env:KAFKA_BROKERS:-localhost:9092}
    group_id: spanward
    # tls: { ca_file: certs/ca.pem }
    # auth:
    #   sasl: { mechanism: SCRAM-SHA-512, username: spanward-worker, password: "${env:KAFKA_PASSWORD}" }

processors:
  scrub_secrets: # again, in case another producer writes to the topics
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

exporters:
  otlp_grpc:
    endpoint: ${env:BACKEND_ENDPOINT:-localhost:14317}
    tls: { insecure: true }
  nop:

service:
  pipelines:
    traces:
      receivers: [kafka]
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
      exporters: [otlp_grpc]
    # Replace nop with an exporter to keep these.
    logs:
      receivers: [kafka]
      processors: [scrub_secrets, redact]
      exporters: [nop]
    metrics:
      receivers: [kafka]
      processors: [scrub_secrets, redact]
      exporters: [nop]
