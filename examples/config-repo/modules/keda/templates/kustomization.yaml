apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - keda-1.0.0.yaml
  - keda-1.1.0.yaml
  - keda-1.2.0.yaml
