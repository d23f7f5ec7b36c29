apiVersion: sluice.dev/v1alpha1
kind: Catalog
metadata:
  name: platform
spec:
  source: repo:catalog
---
apiVersion: olm.operatorframework.io/v1alpha1
kind: Extension
metadata:
  name: ledger
spec:
  serviceAccountName: ledger-installer
  source:
    sourceType: package
    package: { name: ledger, channel: stable }
  parameters:
    schema: "2026-01"
---
# The bundle is installed with these rights, and no others.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: ledger-installer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: ledger-installer
rules:
  - apiGroups: [apps, batch]
    resources: [deployments, jobs]
    verbs: [get, list, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: ledger-installer
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: ledger-installer }
subjects:
  - { kind: ServiceAccount, name: ledger-installer }
