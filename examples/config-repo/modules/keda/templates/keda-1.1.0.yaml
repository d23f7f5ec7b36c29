apiVersion: operator.kyma-project.io/v1beta2
kind: ModuleTemplate
metadata:
  name: keda-1.1.0
spec:
  moduleName: keda
  version: 1.1.0
  manager:
    group: apps
    version: v1
    kind: Deployment
    namespace: kyma-system
    name: keda-manager
  resources:
    - name: rawManifest
      link: repo:modules/keda/manifests/1.1.0.yaml
  descriptor: {}
