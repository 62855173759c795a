# An edge: takes OTLP, scrubs secrets and writes each trace to one Kafka partition. It keeps nothing about a trace,
# so run as many as you need behind any load balancer. kafka-worker.yaml reads the topics; see docs/reference/scaling.md.
#   npm install @platformatic/kafka@2.15   # needs Node 22.22 or later
#   export SPANWARD_KEY=…   # the same on every edge and worker, so that equal values get equal hashes
#   KAFKA_BROKERS=kafka-1:9092,kafka-2:9092 spanward --config pipelines/kafka-edge.yaml

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:SPANWARD_GRPC_ENDPOINT:-localhost:4317}
      http:
        endpoint: ${env:SPANWARD_HTTP_ENDPOINT:-localhost:4318}

processors:
  scrub_secrets: # but no redact: workers need the content, so the topics hold it

connectors:
  log_calls:

exporters:
  kafka:
    brokers: ${env:KAFKA_BROKERS:-localhost:9092}
    producer:
      compression: lz4
    # tls: { ca_file: certs/ca.pem }
    # auth:
    #   sasl: { mechanism: SCRAM-SHA-512, username: spanward-edge, password: "${env:KAFKA_PASSWORD}" }

service:
  pipelines:
    traces:
      receivers: [otlp, log_calls]
      processors: [scrub_secrets]
      exporters: [kafka]
    logs:
      receivers: [otlp]
      processors: [scrub_secrets]
      exporters: [kafka]
    # Coding agents send their tool calls as log records.
    logs/calls:
      receivers: [otlp]
      exporters: [log_calls]
    metrics:
      receivers: [otlp]
      processors: [scrub_secrets]
      exporters: [kafka]
