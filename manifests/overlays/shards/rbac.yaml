apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice-shards
  namespace: kcp-system
rules:
  # By no name, so that a new shard needs no new right.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice-shards
  namespace: kcp-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice-shards }
subjects:
  - { kind: ServiceAccount, name: sluice, namespace: kcp-system }
