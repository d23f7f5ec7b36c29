apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: sluice
resources:
  - agent
  - service.yaml
  - rbac.yaml
  - no-tokens.yaml
configMapGenerator:
  # Its name ends in a hash, so a change of settings restarts the pods.
  - name: sluice-settings
    namespace: kcp-system
