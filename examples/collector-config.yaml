# A Collector's config with one component that spanward lacks. `spanward validate` says where to keep it.
receivers:
  otlp:
processors:
  tail_sampling:
exporters:
  debug:
service:
  pipelines:
    traces: { receivers: [otlp], processors: [tail_sampling], exporters: [debug] }
