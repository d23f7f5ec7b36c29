# A CRD of the platform team's own, for the control plane.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: runtimeprofiles.platform.example.com
spec:
  group: platform.example.com
  scope: Namespaced
  names:
    kind: RuntimeProfile
    plural: runtimeprofiles
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [machineType]
              properties:
                machineType:
                  type: string
                  enum: [small, medium, large]
                minNodes:
                  type: integer
                  minimum: 1
