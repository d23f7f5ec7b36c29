apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: functions.example.com
spec:
  group: example.com
  scope: Namespaced
  names: { kind: Function, plural: functions, singular: function }
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: { type: integer, minimum: 0 }
                code: { type: string }
                timeoutSeconds: { type: integer, minimum: 0, maximum: 999999999 }
            status:
              type: object
              properties:
                conditions:
                  description: By component.
                  type: object
                  additionalProperties:
                    type: object
                    required: [ready]
                    properties:
                      ready: { type: boolean }
                      message: { type: string }
    - name: v1alpha2
      served: true
      storage: false
      subresources: { status: {} }
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                replicas: { type: integer, minimum: 0 }
                source:
                  type: object
                  properties:
                    inline: { type: string }
                timeout:
                  description: Such as 30s, 1500ms, 5m or 1h.
                  type: string
                  pattern: "^([0-9]{1,9}m?s|[0-9]{1,5}[mh])$"
                runtime: { type: string }
            status:
              type: object
              properties:
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    # A condition that was written as v1alpha1 has no reason and no time.
                    required: [type, status]
                    properties:
                      type: { type: string }
                      status: { type: string, enum: ["True", "False", "Unknown"] }
                      reason: { type: string }
                      message: { type: string }
                      lastTransitionTime: { type: string, format: date-time }
                      observedGeneration: { type: integer }
