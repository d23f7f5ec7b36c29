# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: catalogs.sluice.dev
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "2"
spec:
  group: sluice.dev
  names:
    kind: Catalog
    plural: catalogs
    singular: catalog
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Source
          type: string
          jsonPath: .spec.source
        - name: Priority
          type: integer
          jsonPath: .spec.priority
        - name: Packages
          type: integer
          jsonPath: .status.packages
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: A file-based catalog of packages, which Extensions resolve against.
          type: object
          required:
            - apiVersion
            - kind
            - metadata
            - spec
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
                - source
              properties:
                source:
                  description: "`repo:PATH`, from the root of the config repo, or `oci://HOST/NAME:TAG`."
                  type: string
                  maxLength: 1024
                  pattern: ^(repo:.+|oci://\S+)$
                priority:
                  description: "Where two catalogs offer a package, the higher one wins. Default: 0."
                  type: integer
                interval:
                  description: "How often an image is polled. Default: 1m."
                  type: string
                  pattern: ^(\d+(\.\d+)?(ms|s|m|h))+$
                secretRef:
                  description: A pull Secret in the agent's namespace, for the catalog's image and those of its bundles.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      description: A Secret in the same namespace, or for a Catalog in the agent's.
                      type: string
                      minLength: 1
                      maxLength: 253
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                digest:
                  description: Of the content in use.
                  type: string
                packages:
                  type: integer
                bundles:
                  type: integer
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
