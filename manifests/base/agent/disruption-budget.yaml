apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: sluice
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: sluice
