apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: telemetries.modules.example.com
spec:
  group: modules.example.com
  scope: Namespaced
  names:
    kind: Telemetry
    plural: telemetries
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
  name: telemetry-manager
  namespace: kyma-system
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: telemetry-manager
  namespace: kyma-system
spec:
  selector:
    matchLabels:
      app: telemetry-manager
  template:
    metadata:
      labels:
        app: telemetry-manager
    spec:
      serviceAccountName: telemetry-manager
      containers:
        - name: manager
          image: registry.example.com/modules/telemetry-manager:2.4.0
---
apiVersion: v1
kind: Service
metadata:
  name: telemetry-manager-metrics
  namespace: kyma-system
spec:
  selector:
    app: telemetry-manager
  ports:
    - name: metrics
      port: 8080
