apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../../base/agent
nameSuffix: -shard-b
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/component: shard-b
patches:
  - target: { kind: Deployment }
    patch: |
      - { op: add, path: /spec/template/spec/containers/0/args/-, value: --shard=b }
