# One dashboard for several spanward processes, so that one cause is one incident. It judges nothing itself.
# Each process sends it judged traces and the events of tool_health, as tool-health.yaml does. Let nothing else reach it.
#   spanward --config pipelines/shared-dashboard.yaml

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:SPANWARD_HTTP_ENDPOINT:-localhost:4318}

processors:
  redact:
    tier: full # the senders have redacted already, and a lower tier would remove the names in their verdicts

exporters:
  dashboard:

extensions:
  dashboard:
    endpoint: ${env:DASHBOARD_ENDPOINT:-localhost:4319}
    # token: ${env:SPANWARD_DASHBOARD_TOKEN} # needed on any address but loopback

service:
  extensions: [dashboard]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [redact]
      exporters: [dashboard]
    logs:
      receivers: [otlp]
      processors: [redact]
      exporters: [dashboard]
