apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice-takeover
  namespace: istio-system
rules:
  # Each is named after its Kyma, so no list of names can limit this. The agent can read none of them.
  - apiGroups: [cert-manager.io, cert.gardener.cloud]
    resources: [certificates]
    verbs: [delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-takeover
  namespace: istio-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice-takeover }
subjects:
  - { kind: ServiceAccount, name: sluice, namespace: kcp-system }
