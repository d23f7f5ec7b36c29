# A Deployment for each shard, beside the main agent. For another shard, copy a folder and list it here.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - a
  - b
