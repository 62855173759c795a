# Any pod in the cluster may send here, with no token. To narrow that, add a NetworkPolicy that names your agents.
apiVersion: v1
kind: Service
metadata:
  name: otel-collector
spec:
  selector: { app.kubernetes.io/name: otel-collector }
  ports:
    - { name: otlp-grpc, port: 4317, targetPort: otlp-grpc }
    - { name: otlp-http, port: 4318, targetPort: otlp-http }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: otel-collector
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: otel-collector }
  template:
    metadata:
      labels: { app.kubernetes.io/name: otel-collector }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: collector
          image: otel/opentelemetry-collector-contrib:0.165.0
          args: [--config, /etc/config/config.yaml]
          env:
            # One name for each replica in workers.yaml. A change to the list moves some open runs to another worker.
            - name: SPANWARD_WORKERS
              value: >-
                [spanward-worker-0.spanward-worker:4317,
                spanward-worker-1.spanward-worker:4317,
                spanward-worker-2.spanward-worker:4317]
            - { name: COLLECTOR_GRPC_ENDPOINT, value: "0.0.0.0:4317" }
            - { name: COLLECTOR_HTTP_ENDPOINT, value: "0.0.0.0:4318" }
            - { name: COLLECTOR_HEALTH_ENDPOINT, value: "0.0.0.0:13133" }
            - { name: GOMEMLIMIT, value: 640MiB } # where memory_limiter starts to refuse
          ports:
            - { name: otlp-grpc, containerPort: 4317 }
            - { name: otlp-http, containerPort: 4318 }
            - { name: health, containerPort: 13133 }
          livenessProbe:
            httpGet: { path: /, port: health }
          readinessProbe:
            httpGet: { path: /, port: health }
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { memory: 1Gi } # above memory_limiter's limit_mib
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/config, readOnly: true }
      volumes:
        - name: config
          configMap: { name: otel-collector }
