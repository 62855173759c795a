# Not run by the project's tests.
#   docker compose -f docs/deploy/compose.yaml up --build
# Agents send to localhost:4317 or :4318. Jaeger is on localhost:16686, and Grafana (for Tempo) on localhost:3000.
# It runs config.example.yaml, which has no dashboard. docs/reference/dashboard.md says how to add one.
services:
  spanward:
    build: { context: ../.., dockerfile: docs/deploy/Dockerfile }
    environment:
      JAEGER_ENDPOINT: jaeger:4317
      TEMPO_ENDPOINT: tempo:4317
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"]
    volumes: ["state:/var/lib/spanward"]
    stop_grace_period: 30s # longer than service.shutdown_timeout

  jaeger:
    image: jaegertracing/jaeger:2.20.0
    environment:
      JAEGER_LISTEN_HOST: 0.0.0.0
    ports: ["127.0.0.1:16686:16686"]

  tempo:
    image: grafana/tempo:2.9.0
    command: ["-config.file=/etc/tempo.yaml"]
    configs: [{ source: tempo, target: /etc/tempo.yaml }]

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Editor
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["127.0.0.1:3000:3000"]
    configs: [{ source: grafana, target: /etc/grafana/provisioning/datasources/tempo.yaml }]

volumes:
  state:

configs:
  tempo:
    content: |
      server: { http_listen_port: 3200 }
      distributor: { receivers: { otlp: { protocols: { grpc: { endpoint: "0.0.0.0:4317" } } } } }
      storage: { trace: { backend: local, local: { path: /var/tempo/blocks }, wal: { path: /var/tempo/wal } } }
      usage_report: { reporting_enabled: false }
  grafana:
    content: |
      apiVersion: 1
      datasources: [{ name: Tempo, type: tempo, uid: tempo, access: proxy, url: "http://tempo:3200" }]
