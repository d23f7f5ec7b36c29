apiVersion: v1
kind: ServiceAccount
metadata:
  name: sluice
  namespace: kcp-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sluice
  namespace: kcp-system
rules:
  # The fleet, and what a config repo declares.
  - apiGroups: [operator.kyma-project.io]
    resources: [kymas, manifests, modulereleasemetas, moduletemplates]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [sluice.dev]
    resources: [gitsyncs, rolloutpolicies, rollouts]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [olm.operatorframework.io]
    resources: [extensions]
    verbs: [create, patch, delete]
  - apiGroups: [operator.kyma-project.io]
    resources: [kymas/status, manifests/status]
    verbs: [patch]
  - apiGroups: [sluice.dev]
    resources: [rollouts/status]
    verbs: [patch]
  # Inventories, payloads, owed notifications, the webhook's CA, and the credentials for Git and the runtimes.
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch, create, update, patch, delete]
  # RBAC cannot limit a create to a name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [sluice, sluice-heartbeat]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sluice
  namespace: kcp-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: sluice }
subjects:
  - { kind: ServiceAccount, name: sluice, namespace: kcp-system }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice
rules:
  # No delete, since a CRD takes its objects with it.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions/status]
    verbs: [patch]
  - apiGroups: [sluice.dev]
    resources: [catalogs, conversions]
    verbs: [get, list, watch, create, patch, delete]
  # Enough to tell these, in any namespace, that they need the apps overlay.
  - apiGroups: [sluice.dev]
    resources: [gitsyncs, planexecutions]
    verbs: [get, list, watch]
  - apiGroups: [olm.operatorframework.io]
    resources: [extensions]
    verbs: [get, list, watch]
  - apiGroups: [kappctrl.k14s.io]
    resources: [apps]
    verbs: [get, list, watch]
  - apiGroups: [sluice.dev]
    resources: [catalogs/status, conversions/status, gitsyncs/status]
    verbs: [patch]
  - apiGroups: [olm.operatorframework.io]
    resources: [extensions/status]
    verbs: [patch]
  - apiGroups: [kappctrl.k14s.io]
    resources: [apps/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [get, create]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # Whether a delete would take data along, through owner references.
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [list]
  - apiGroups: [snapshot.storage.k8s.io]
    resources: [volumesnapshots]
    verbs: [list]
  - apiGroups: [apps]
    resources: [statefulsets]
    verbs: [get]
  # Whether a namespace has an agent of its own.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [sluice-agent]
    verbs: [get]
  # Whether kapp-controller is installed.
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    resourceNames: [v1alpha1.data.packaging.carvel.dev]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice }
subjects:
  - { kind: ServiceAccount, name: sluice, namespace: kcp-system }
---
# Empty until you label a ClusterRole with the rights to the other kinds in your repo.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-granted
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        sluice.dev/aggregate-to-agent: "true"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: sluice-granted
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-granted }
subjects:
  - { kind: ServiceAccount, name: sluice, namespace: kcp-system }
