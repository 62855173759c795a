# Collectors, three workers and a dashboard on Kubernetes. Tests check these against the API's types and run their
# configs and probes on one machine. They have not been run on a cluster, and the image has not been built.
#   docker build -f docs/deploy/Dockerfile -t registry.example.com/spanward:1 . && docker push registry.example.com/spanward:1
#   kubectl create namespace spanward
#   kubectl -n spanward create secret generic spanward-key --from-literal=key="$(openssl rand -hex 32)"
#   kubectl apply -k deploy
#   kubectl -n spanward port-forward spanward-dashboard-0 4319   # its log has the URL, with the token
# First name your image below, and your back end in kubernetes/workers.yaml. Agents send to otel-collector.spanward:4317
# or :4318. Keep a copy of the key: the volumes cannot be read without it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: spanward

images:
  - name: spanward
    newName: registry.example.com/spanward
    newTag: "1"

resources:
  - kubernetes/collector.yaml
  - kubernetes/workers.yaml
  - kubernetes/dashboard.yaml

# Each name gets a hash of its content, so an edit restarts the pods that use it.
configMapGenerator:
  - name: otel-collector
    files: [config.yaml=collector.yaml]
  - name: spanward-worker
    files: [config.yaml=worker.yaml]
  - name: spanward-dashboard
    files: [config.yaml=dashboard.yaml]
