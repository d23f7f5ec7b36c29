# For Kymas labelled sluice.dev/runtime=local. It makes the agent an admin: docs/security.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
