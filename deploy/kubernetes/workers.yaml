apiVersion: v1
kind: Service
metadata:
  name: spanward-worker
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a pod that pushes back keeps its name, and its senders try again
  selector: { app.kubernetes.io/name: spanward-worker }
  ports:
    - { name: otlp-grpc, port: 4317, targetPort: otlp-grpc }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: spanward-worker
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: spanward-worker }
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: otel-collector }
      ports: [{ port: otlp-grpc }]
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring } # where your Prometheus runs
      ports: [{ port: metrics }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: spanward-worker
spec:
  replicas: 3 # SPANWARD_WORKERS in collector.yaml names each one
  serviceName: spanward-worker
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app.kubernetes.io/name: spanward-worker }
  template:
    metadata:
      labels: { app.kubernetes.io/name: spanward-worker }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40 # service.shutdown_timeout is 20s, and a stop may take a few more
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        fsGroupChangePolicy: OnRootMismatch # or each start would open the state's files to the group
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: spanward
          image: spanward
          args: [run, --config, /etc/config/config.yaml]
          env:
            - { name: BACKEND_ENDPOINT, value: "tempo.observability:4317" } # yours
            - { name: DASHBOARD_URL, value: "http://spanward-dashboard:4318" }
            - { name: SPANWARD_GRPC_ENDPOINT, value: "0.0.0.0:4317" }
            - { name: SPANWARD_HEALTH_ENDPOINT, value: "0.0.0.0:13133" }
            - { name: SPANWARD_METRICS_HOST, value: 0.0.0.0 }
            - { name: SPANWARD_METRICS_PORT, value: "8888" }
            - { name: SPANWARD_STATE_DIR, value: /var/lib/spanward/state } # the volume's top folder is root's
            - name: SPANWARD_KEY
              valueFrom:
                secretKeyRef: { name: spanward-key, key: key }
          ports:
            - { name: otlp-grpc, containerPort: 4317 }
            - { name: health, containerPort: 13133 }
            - { name: metrics, containerPort: 8888 }
          # A start checks the whole store first.
          startupProbe:
            httpGet: { path: /live, port: health }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: { path: /live, port: health }
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /ready, port: health }
            timeoutSeconds: 5
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 1Gi } # memory_limiter's limit_mib, 30% more, and 250 MiB for the program
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: config, mountPath: /etc/config, readOnly: true }
            - { name: state, mountPath: /var/lib/spanward }
      volumes:
        - name: config
          configMap: { name: spanward-worker }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
