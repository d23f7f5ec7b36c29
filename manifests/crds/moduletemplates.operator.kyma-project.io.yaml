# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: moduletemplates.operator.kyma-project.io
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "2"
spec:
  group: operator.kyma-project.io
  names:
    kind: ModuleTemplate
    plural: moduletemplates
    singular: moduletemplate
    shortNames:
      - mt
  scope: Namespaced
  versions:
    - name: v1beta2
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Module
          type: string
          jsonPath: .spec.moduleName
        - name: Version
          type: string
          jsonPath: .spec.version
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: One version of one module.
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
              properties:
                moduleName:
                  type: string
                  maxLength: 64
                  pattern: ^([a-z]{3,}(-[a-z]{3,})*)?$
                version:
                  type: string
                  maxLength: 32
                  pattern: ^((0|[1-9]\d*)(\.(0|[1-9]\d*)){2}(-[A-Za-z-][0-9A-Za-z-]*)?)?$
                channel:
                  description: "The older form: the channel that gets this template while the module has no release."
                  type: string
                  maxLength: 32
                  pattern: ^([a-z]{3,})?$
                resources:
                  description: The entry named rawManifest links to the objects to install. For a chart, the entries are helmChart, helmValues and helmOverrides.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                      - link
                    properties:
                      name:
                        type: string
                      link:
                        description: "An https:, http: or repo: link."
                        type: string
                        format: uri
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
                requiresDowntime:
                  description: Upgrading to this version interrupts the module.
                  type: boolean
                mandatory:
                  description: Accepted for compatibility; set spec.mandatory on the release instead.
                  type: boolean
                data:
                  description: The module's default resource.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-embedded-resource: true
                descriptor:
                  description: The OCM component descriptor.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                associatedResources:
                  description: Kinds whose objects belong to the module's users.
                  type: array
                  items:
                    type: object
                    required:
                      - group
                      - version
                      - kind
                    properties:
                      group:
                        type: string
                      version:
                        type: string
                      kind:
                        type: string
                info:
                  type: object
                  required:
                    - repository
                    - documentation
                  properties:
                    repository:
                      type: string
                    documentation:
                      type: string
                    icons:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys:
                        - name
                      items:
                        type: object
                        required:
                          - name
                          - link
                        properties:
                          name:
                            type: string
                          link:
                            type: string
                customStateCheck:
                  description: Accepted for compatibility; unused.
                  type: array
                  items:
                    type: object
                    required:
                      - jsonPath
                      - value
                      - mappedState
                    properties:
                      jsonPath:
                        type: string
                      value:
                        type: string
                      mappedState:
                        type: string
                        enum:
                          - Ready
                          - Processing
                          - Warning
                          - Error
                          - Deleting
                          - Unmanaged
                          - ""
