# For the OpenTelemetry Collector (its contrib or k8s build), not for spanward. Agents send here, and it gives each run,
# whole, to one of the processes that run worker.yaml. Several Collectors with the same list choose alike.
#   SPANWARD_WORKERS='[localhost:5001, localhost:5002]' otelcol-contrib --config deploy/collector.yaml
# It scrubs nothing: prompts and secrets pass through it, and on to the workers.

receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:COLLECTOR_GRPC_ENDPOINT:-localhost:4317}
        max_recv_msg_size_mib: 20 # as over HTTP; a batch of prompts soon passes the default of 4
      http:
        endpoint: ${env:COLLECTOR_HTTP_ENDPOINT:-localhost:4318}

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: 800
  # Routing by trace id alone would scatter a coding agent's run, which is log records or many traces.
  transform/route:
    error_mode: ignore
    trace_statements:
      - set(span.attributes["worker.route"], span.trace_id.string)
      - set(span.attributes["worker.route"], span.attributes["gen_ai.conversation.id"])
        where span.attributes["gen_ai.agent.name"] == "gemini-cli" and span.attributes["gen_ai.conversation.id"] != nil
    # The first that applies. For log_calls events of your own, add a line with their session_id or run_id.
    log_statements:
      - set(log.attributes["worker.route"], log.trace_id.string)
        where not IsMatch(log.trace_id.string, "^0*$") and not IsMatch(log.attributes["event.name"], "^(codex|gemini_cli)[.]")
      - set(log.attributes["worker.route"], log.attributes["conversation.id"])
        where log.attributes["worker.route"] == nil and log.attributes["conversation.id"] != nil
      - set(log.attributes["worker.route"], log.attributes["session.id"])
        where log.attributes["worker.route"] == nil and log.attributes["session.id"] != nil
      - set(log.attributes["worker.route"], resource.attributes["service.name"])
        where log.attributes["worker.route"] == nil

exporters:
  load_balancing:
    routing_key: attributes
    routing_attributes: [worker.route]
    # A fixed list, so that a worker which restarts keeps its runs. Its share waits here meanwhile, in memory.
    resolver: &workers
      static:
        hostnames: ${env:SPANWARD_WORKERS}
    protocol: &protocol
      otlp:
        tls: { insecure: true }
        timeout: 30s
        retry_on_failure: { initial_interval: 1s, max_interval: 5s, max_elapsed_time: 0s }
    # Once a worker's own queue is full, refuse the sender. A second queue would accept the data and drop it.
    sending_queue: { enabled: false }
  load_balancing/metrics:
    routing_key: service
    resolver: *workers
    protocol: *protocol
    sending_queue: { enabled: false }

extensions:
  health_check:
    endpoint: ${env:COLLECTOR_HEALTH_ENDPOINT:-localhost:13133}

service:
  extensions: [health_check]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, transform/route]
      exporters: [load_balancing]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, transform/route]
      exporters: [load_balancing]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [load_balancing/metrics]
