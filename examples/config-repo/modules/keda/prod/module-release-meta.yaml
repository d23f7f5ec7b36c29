apiVersion: operator.kyma-project.io/v1beta2
kind: ModuleReleaseMeta
metadata:
  name: keda
spec:
  moduleName: keda
  channels:
    - channel: regular
      version: 1.0.0
    - channel: fast
      version: 1.2.0
