# Every action and condition of `attributes` and `resource`. The Collector and spanward both run it as it is.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:OTLP_HTTP}

processors:
  attributes:
    actions: &actions
      - { action: insert, key: present, value: new }
      - { action: update, key: tmp.a, value: 1.0 }
      - { action: update, key: absent, value: never }
      - { action: UPSERT, key: long, value: 9007199254740993 }
      - { action: upsert, key: nested, value: { list: [1, 2.5, "3", false], hex: 0x1F } }
      - { action: upsert, key: empty, value: "" }
      - action: upsert
        key: replica
        value: ${env:REPLICA}
      - { action: insert, key: uncopied, from_attribute: absent }
      - { action: insert, key: fallback, from_attribute: absent, default_value: 7 }
      - { action: insert, key: as.string, from_attribute: v, default_value: 7 }
      - { action: insert, key: as.int, from_attribute: v }
      - { action: insert, key: as.double, from_attribute: v }
      - { action: insert, key: hashed, from_attribute: v }
      - { action: convert, key: as.string, converted_type: string }
      - { action: convert, key: as.int, converted_type: int }
      - { action: convert, key: as.double, converted_type: double }
      - { action: extract, key: v, pattern: '/orders/(?P<order>\d+)(?:\?page=(?<present>\d))?' }
      - { action: hash, key: hashed }
      - { action: hash, key: user.id, pattern: 'user\.' }
      - { action: delete, key: host.name, pattern: ^tmp\.b }
      - { action: delete, pattern: ^service }
  resource:
    attributes: *actions
  attributes/strict_int:
    include: { match_type: strict, attributes: [{ key: v, value: 42 }] }
    actions: [{ action: insert, key: picked.strict_int, value: true }]
  attributes/strict_double:
    include: { match_type: strict, attributes: [{ key: v, value: 42.0 }] }
    actions: [{ action: insert, key: picked.strict_double, value: true }]
  attributes/strict_list:
    include: { match_type: strict, attributes: [{ key: v, value: [a, 1, 2.5, true] }] }
    actions: [{ action: insert, key: picked.strict_list, value: true }]
  attributes/any_value:
    include: { attributes: [{ key: present }, { key: v }] }
    actions: [{ action: insert, key: picked.any_value, value: true }]
  attributes/pattern:
    include: { match_type: regexp, attributes: [{ key: v, value: "^(4|t|-2|$$)" }] }
    actions: [{ action: insert, key: picked.pattern, value: true }]
  attributes/resource:
    exclude: { match_type: regexp, resources: [{ key: host.name, value: "[12]" }] }
    actions: [{ action: insert, key: picked.resource, value: true }]
  attributes/library:
    include: { match_type: strict, libraries: [{ name: mcp, version: "1.10" }] }
    actions: [{ action: insert, key: picked.library, value: true }]
  attributes/service:
    include: { match_type: strict, services: [billing, search] }
    exclude: { match_type: regexp, span_names: [^GET], regexp: { cacheenabled: true } }
    actions: [{ action: insert, key: picked.service, value: true }]
  attributes/kind:
    include: { match_type: strict, span_kinds: [SPAN_KIND_CLIENT, SPAN_KIND_SERVER], span_names: [GET /a, chat] }
    actions: [{ action: insert, key: picked.kind, value: true }]
  attributes/body:
    include: { match_type: regexp, log_bodies: [orders, '"a":\[1', ^42$$, ^AQ] }
    actions: [{ action: insert, key: picked.body, value: true }]
  attributes/severity:
    include: { log_severity_number: { min: 13, match_undefined: true } }
    exclude: { match_type: strict, log_severity_texts: [ERROR] }
    actions: [{ action: insert, key: picked.severity, value: true }]
  attributes/metric:
    include: { match_type: regexp, metric_names: ['^http\.'] }
    actions: [{ action: insert, key: picked.metric, value: true }]

exporters:
  otlp_http:
    endpoint: ${env:BACKEND_URL}

service:
  telemetry:
    metrics:
      level: none
  pipelines:
    traces:
      receivers: [otlp]
      processors:
        - attributes/strict_int
        - attributes/strict_double
        - attributes/strict_list
        - attributes/any_value
        - attributes/pattern
        - attributes/resource
        - attributes/library
        - attributes/service
        - attributes/kind
        - attributes
        - resource
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors:
        - attributes/strict_int
        - attributes/strict_double
        - attributes/strict_list
        - attributes/any_value
        - attributes/pattern
        - attributes/resource
        - attributes/library
        - attributes/body
        - attributes/severity
        - attributes
        - resource
      exporters: [otlp_http]
    metrics:
      receivers: [otlp]
      processors:
        - attributes/metric
        - attributes
        - resource
      exporters: [otlp_http]
