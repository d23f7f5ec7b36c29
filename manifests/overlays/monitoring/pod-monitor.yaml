apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: sluice
  namespace: kcp-system
  labels:
    app.kubernetes.io/name: sluice
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
  podMetricsEndpoints:
    - port: http
      interval: 30s
      # The rules rely on both labels. `agent` is `agent` or `shard-NAME`.
      relabelings:
        - { action: replace, targetLabel: job, replacement: sluice }
        - {
            action: replace,
            targetLabel: agent,
            sourceLabels: [__meta_kubernetes_pod_label_app_kubernetes_io_component],
          }
