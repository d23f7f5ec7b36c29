# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: manifests.operator.kyma-project.io
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "1"
spec:
  group: operator.kyma-project.io
  names:
    kind: Manifest
    plural: manifests
    singular: manifest
  scope: Namespaced
  versions:
    - name: v1beta2
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Version
          type: string
          jsonPath: .spec.version
        - name: State
          type: string
          jsonPath: .status.state
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: One module on one runtime. The kyma controller writes it and the manifest controller installs it.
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
                - install
                - remote
              properties:
                version:
                  type: string
                remote:
                  description: False when the module goes into the agent's own cluster.
                  type: boolean
                install:
                  type: object
                  required:
                    - name
                    - source
                  properties:
                    name:
                      type: string
                    source:
                      description: "Where the objects come from: `link`, and for a repo: link the payload's `digest`."
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                manager:
                  description: The workload whose rollout decides whether the module is Ready.
                  type: object
                  required:
                    - group
                    - version
                    - kind
                    - name
                  properties:
                    group:
                      type: string
                    version:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                customResourcePolicy:
                  description: Whether the module's default resource is created and deleted with it.
                  type: string
                  enum:
                    - CreateAndDelete
                    - Ignore
                  default: CreateAndDelete
                resource:
                  description: The module's default resource.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-embedded-resource: true
                  nullable: true
                localizedImages:
                  description: Accepted for compatibility; unused.
                  type: array
                  items:
                    type: string
                config:
                  description: Accepted for compatibility; unused.
                  type: object
                  properties:
                    name:
                      type: string
                    ref:
                      type: string
                    repo:
                      type: string
                    type:
                      type: string
                    credSecretSelector:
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
            status:
              type: object
              required:
                - state
              properties:
                state:
                  type: string
                  enum:
                    - Ready
                    - Processing
                    - Warning
                    - Error
                    - Deleting
                    - Unmanaged
                    - ""
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                  items:
                    type: object
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                    properties:
                      type:
                        type: string
                        maxLength: 316
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                      reason:
                        type: string
                        minLength: 1
                        maxLength: 1024
                      message:
                        type: string
                        maxLength: 32768
                      observedGeneration:
                        type: integer
                        minimum: 0
                      lastTransitionTime:
                        type: string
                        format: date-time
                lastOperation:
                  type: object
                  required:
                    - operation
                  properties:
                    operation:
                      type: string
                    lastUpdateTime:
                      type: string
                      format: date-time
                synced:
                  description: Accepted for compatibility; the inventory is on the runtime.
                  type: array
                  items:
                    type: object
                    required:
                      - group
                      - version
                      - kind
                      - namespace
                      - name
                    properties:
                      group:
                        type: string
                      version:
                        type: string
                      kind:
                        type: string
                      namespace:
                        type: string
                      name:
                        type: string
