# Sluice syncs releases and maintains CRDs, and an existing lifecycle-manager installs the modules.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: { kind: Deployment, labelSelector: "app.kubernetes.io/name=sluice,app.kubernetes.io/component=agent" }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: "--controllers=sync,crd" }
