apiVersion: operator.kyma-project.io/v1beta2
kind: ModuleTemplate
metadata:
  name: gateway-1.0.0
  annotations:
    sluice.dev/namespace: gateway
spec:
  moduleName: gateway
  version: 1.0.0
  resources:
    - name: helmChart
      link: repo:modules/gateway/chart-1.0.0
    - name: helmValues
      link: repo:modules/gateway/values/1.0.0.yaml
    - name: helmOverrides
      link: repo:modules/gateway/values/1.0.0-overrides.yaml
  descriptor: {}
