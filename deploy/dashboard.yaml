# One dashboard for all workers, so that every run is in one place and one cause opens one incident. It judges nothing.
#   spanward --config deploy/dashboard.yaml --state-dir dashboard
# Each worker sends it judged traces and the events of tool_health, as worker.yaml does. Let nothing else reach it.

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:SPANWARD_HTTP_ENDPOINT:-localhost:5318}

processors:
  memory_limiter:
    limit_mib: 512
  redact:
    tier: full # the workers have redacted, and a lower tier would remove the names in their verdicts

exporters:
  dashboard:

extensions:
  dashboard:
    endpoint: ${env:DASHBOARD_ENDPOINT:-localhost:4319}
    # token: ${env:SPANWARD_DASHBOARD_TOKEN} # needed on any address but loopback
    # incidents: { webhook: { url: "https://alerts.example.com/spanward" } }
  health_check:
    endpoint: ${env:SPANWARD_HEALTH_ENDPOINT:-localhost:0}

service:
  extensions: [dashboard, health_check]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, redact]
      exporters: [dashboard]
    logs:
      receivers: [otlp]
      processors: [redact]
      exporters: [dashboard]
