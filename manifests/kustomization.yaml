# The file to edit: docs/install.md. The Namespace and the CRDs are left out, so that deleting this spares the fleet.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - base
components:
  # - overlays/apps
  # - overlays/local-install
  # - overlays/lifecycle-manager
  # - overlays/takeover
  # - overlays/shards
  # - overlays/monitoring
images:
  - name: sluice
    # Your build of the Dockerfile. A bare name would be pulled from whoever owns it on a public registry.
    newName: localhost/sluice
    newTag: latest
configMapGenerator:
  - name: sluice-settings
    namespace: kcp-system
    behavior: merge
    literals:
      # - SLUICE_REPO=https://git.example.com/platform/config.git
      # - SLUICE_PATH=landscapes/prod
      # - SLUICE_SECRET=config-repo
