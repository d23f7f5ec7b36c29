# Installs into the control plane's own cluster, so dev needs no second one.
apiVersion: operator.kyma-project.io/v1beta2
kind: Kyma
metadata:
  name: playground
  labels:
    sluice.dev/runtime: local
spec:
  channel: fast
  modules:
    - name: keda
    - name: telemetry
