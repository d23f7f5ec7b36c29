# Lets a takeover delete the certificate that lifecycle-manager has had issued for a runtime's watcher.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
