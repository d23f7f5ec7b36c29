apiVersion: operator.kyma-project.io/v1beta2
kind: ModuleTemplate
metadata:
  name: telemetry-2.4.0
spec:
  moduleName: telemetry
  version: 2.4.0
  manager:
    group: apps
    version: v1
    kind: Deployment
    namespace: kyma-system
    name: telemetry-manager
  resources:
    - name: rawManifest
      link: repo:modules/telemetry/manifests/2.4.0.yaml
  descriptor: {}
