apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - telemetry-2.3.0.yaml
  - telemetry-2.4.0.yaml
