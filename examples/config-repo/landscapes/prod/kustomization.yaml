apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../crds/runtimeprofiles.yaml
  - ../../modules/keda/templates
  - ../../modules/keda/prod/module-release-meta.yaml
  - ../../modules/telemetry/templates
  - ../../modules/telemetry/prod/module-release-meta.yaml
  - ../../extensions/ledger.yaml
  - kymas.yaml
  - runtime-profile.yaml
