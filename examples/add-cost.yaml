# Runs the stage in add-cost.js, and lets the attribute that it writes through `redact`.
receivers:
  otlp:
processors:
  add_cost: { module: ./add-cost.js, usd_per_million_tokens: 2 }
  redact: { allow: [app.cost_usd] }
exporters:
  debug:
service:
  pipelines:
    traces: { receivers: [otlp], processors: [add_cost, redact], exporters: [debug] }
