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
