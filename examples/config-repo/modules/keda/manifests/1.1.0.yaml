apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kedas.modules.example.com
spec:
  group: modules.example.com
  scope: Namespaced
  names:
    kind: Keda
    plural: kedas
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                logLevel:
                  type: string
                  enum: [debug, info, error]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: keda-manager
  namespace: kyma-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: keda-manager
  namespace: kyma-system
spec:
  selector:
    matchLabels:
      app: keda-manager
  template:
    metadata:
      labels:
        app: keda-manager
    spec:
      serviceAccountName: keda-manager
      containers:
        - name: manager
          image: registry.example.com/modules/keda-manager:1.1.0
---
apiVersion: v1
kind: Service
metadata:
  name: keda-manager-metrics
  namespace: kyma-system
spec:
  selector:
    app: keda-manager
  ports:
    - name: metrics
      port: 8080
