apiVersion: operator.kyma-project.io/v1beta2
kind: ModuleReleaseMeta
metadata:
  name: gateway
spec:
  moduleName: gateway
  channels:
    - channel: fast
      version: 1.0.0
