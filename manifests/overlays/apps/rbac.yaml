apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-apps
rules:
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  - apiGroups: [kappctrl.k14s.io]
    resources: [apps]
    verbs: [create, update, patch, delete]
  - apiGroups: [olm.operatorframework.io]
    resources: [extensions]
    verbs: [create, patch, delete]
  - apiGroups: [sluice.dev]
    resources: [planexecutions]
    verbs: [create, patch, delete]
  - apiGroups: [sluice.dev]
    resources: [gitsyncs, planexecutions/status]
    verbs: [patch]
  # What Apps and GitSyncs refer to in their own namespaces, and the content of an Extension's App.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  # What a tenant's sync looks at before it changes or deletes a release.
  - apiGroups: [operator.kyma-project.io]
    resources: [kymas, manifests, modulereleasemetas, moduletemplates]
    verbs: [get, list]
  - apiGroups: [sluice.dev]
    resources: [rolloutpolicies, rollouts]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-apps
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-apps }
subjects:
  - { kind: ServiceAccount, name: sluice, namespace: kcp-system }
