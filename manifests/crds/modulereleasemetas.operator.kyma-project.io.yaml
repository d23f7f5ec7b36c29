# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: modulereleasemetas.operator.kyma-project.io
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "1"
spec:
  group: operator.kyma-project.io
  names:
    kind: ModuleReleaseMeta
    plural: modulereleasemetas
    singular: modulereleasemeta
    shortNames:
      - mrm
  scope: Namespaced
  versions:
    - name: v1beta2
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Mandatory
          type: string
          jsonPath: .spec.mandatory.version
        - name: Regular
          type: string
          jsonPath: .spec.channels[?(@.channel=="regular")].version
        - name: Fast
          type: string
          jsonPath: .spec.channels[?(@.channel=="fast")].version
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: "A release: which version of one module each channel gets."
          type: object
          required:
            - apiVersion
            - kind
            - metadata
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              required:
                - moduleName
              properties:
                moduleName:
                  type: string
                  maxLength: 64
                  pattern: ^([a-z]{3,}(-[a-z]{3,})*)?$
                channels:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - channel
                  items:
                    type: object
                    required:
                      - channel
                      - version
                    properties:
                      channel:
                        type: string
                        minLength: 3
                        maxLength: 32
                        pattern: ^[a-z]+$
                      version:
                        type: string
                        maxLength: 32
                        pattern: ^((0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[A-Za-z-][0-9A-Za-z-]*)?)?$
                mandatory:
                  description: The version that every Kyma gets, whatever its spec says.
                  type: object
                  required:
                    - version
                  properties:
                    version:
                      type: string
                      pattern: ^(0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-(0|[1-9]\d*|\d*[A-Za-z-][0-9A-Za-z-]*)(\.(0|[1-9]\d*|\d*[A-Za-z-][0-9A-Za-z-]*))*)?(\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$
                kymaSelector:
                  description: Only Kymas that match may have the module.
                  type: object
                  x-kubernetes-map-type: atomic
                  properties:
                    matchLabels:
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      type: array
                      items:
                        type: object
                        required:
                          - key
                          - operator
                        properties:
                          key:
                            type: string
                          operator:
                            description: In, NotIn, Exists or DoesNotExist.
                            type: string
                          values:
                            type: array
                            items:
                              type: string
                ocmComponentName:
                  description: The module's OCM component.
                  type: string
                  maxLength: 255
                beta:
                  description: Accepted for compatibility; label the template instead.
                  type: boolean
                  default: false
                internal:
                  description: Accepted for compatibility; label the template instead.
                  type: boolean
                  default: false
              x-kubernetes-validations:
                - rule: "(has(self.channels) ? 1 : 0) + (has(self.mandatory) ? 1 : 0) == 1"
                  message: set exactly one of channels, mandatory
