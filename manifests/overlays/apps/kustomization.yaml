# For Apps, Extensions and GitSyncs that name a service account. It amounts to admin: docs/security.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
