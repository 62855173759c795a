apiVersion: v1
kind: Service
metadata:
  name: spanward-dashboard
spec:
  clusterIP: None
  publishNotReadyAddresses: true # a pod that pushes back keeps its name, and its senders try again
  selector: { app.kubernetes.io/name: spanward-dashboard }
  ports:
    - { name: otlp-http, port: 4318, targetPort: otlp-http }
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: spanward-dashboard
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: spanward-dashboard }
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: spanward-worker }
      ports: [{ port: otlp-http }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: spanward-dashboard
spec:
  replicas: 1
  serviceName: spanward-dashboard
  selector:
    matchLabels: { app.kubernetes.io/name: spanward-dashboard }
  template:
    metadata:
      labels: { app.kubernetes.io/name: spanward-dashboard }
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
            - { name: DASHBOARD_ENDPOINT, value: "localhost:4319" } # reached by kubectl port-forward
            - { name: SPANWARD_HTTP_ENDPOINT, value: "0.0.0.0:4318" }
            - { name: SPANWARD_HEALTH_ENDPOINT, value: "0.0.0.0:13133" }
            - { name: SPANWARD_STATE_DIR, value: /var/lib/spanward/state } # the volume's top folder is root's
            - name: SPANWARD_KEY
              valueFrom:
                secretKeyRef: { name: spanward-key, key: key }
          ports:
            - { name: otlp-http, containerPort: 4318 }
            - { name: health, containerPort: 13133 }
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
            requests: { cpu: 250m, memory: 1Gi }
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
          configMap: { name: spanward-dashboard }
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
