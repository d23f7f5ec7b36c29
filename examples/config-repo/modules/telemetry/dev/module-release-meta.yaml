apiVersion: operator.kyma-project.io/v1beta2
kind: ModuleReleaseMeta
metadata:
  name: telemetry
spec:
  moduleName: telemetry
  channels:
    - channel: regular
      version: 2.4.0
    - channel: fast
      version: 2.4.0
