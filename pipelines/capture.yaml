# Writes what agents send to a file, with its content but without secrets, for `spanward explain`, `check` and `learn`.
#   spanward --config pipelines/capture.yaml

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:SPANWARD_GRPC_ENDPOINT:-localhost:4317}
      http:
        endpoint: ${env:SPANWARD_HTTP_ENDPOINT:-localhost:4318}

processors:
  scrub_secrets:

exporters:
  file:
    path: ${env:PWD:-.}/capture.jsonl # a relative path would start at this file's folder
  nop:

service:
  pipelines:
    traces:
      receivers: [otlp]
      processors: [scrub_secrets]
      exporters: [file]
    # Coding agents send their tool calls as log records.
    logs:
      receivers: [otlp]
      processors: [scrub_secrets]
      exporters: [file]
    metrics:
      receivers: [otlp]
      processors: [scrub_secrets]
      exporters: [nop]
