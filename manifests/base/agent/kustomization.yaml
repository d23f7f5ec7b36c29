# What each shard has a copy of.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kcp-system
labels:
  - includeSelectors: true
    pairs:
      app.kubernetes.io/name: sluice
      app.kubernetes.io/component: agent
resources:
  - deployment.yaml
  - disruption-budget.yaml
