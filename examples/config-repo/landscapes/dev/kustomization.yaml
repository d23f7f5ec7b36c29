apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds/runtimeprofiles.yaml
  - ../../modules/gateway/templates
  - ../../modules/gateway/dev/module-release-meta.yaml
  - ../../modules/keda/templates
  - ../../modules/keda/dev/module-release-meta.yaml
  - ../../modules/telemetry/templates
  - ../../modules/telemetry/dev/module-release-meta.yaml
  - kymas.yaml
  - runtime-profile.yaml
