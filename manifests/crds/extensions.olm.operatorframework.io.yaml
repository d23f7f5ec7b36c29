# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: extensions.olm.operatorframework.io
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "1"
spec:
  group: olm.operatorframework.io
  names:
    kind: Extension
    plural: extensions
    singular: extension
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Package
          type: string
          jsonPath: .spec.source.package.name
        - name: Installed
          type: string
          jsonPath: .status.installedBundle.version
        - name: Resolved
          type: string
          jsonPath: .status.resolvedBundle.version
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Paused
          type: boolean
          jsonPath: .status.paused
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: A package to install and keep up to date, by channel and version range.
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
                - serviceAccountName
                - source
              properties:
                serviceAccountName:
                  description: The account, in this namespace, whose rights install the bundle.
                  type: string
                  maxLength: 253
                  pattern: ^[a-z0-9]+([\.-][a-z0-9]+)*$
                source:
                  type: object
                  required:
                    - sourceType
                    - package
                  properties:
                    sourceType:
                      type: string
                      enum:
                        - package
                    package:
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          type: string
                          maxLength: 48
                          pattern: ^[a-z0-9]+(-[a-z0-9]+)*$
                        channel:
                          description: "Default: every channel."
                          type: string
                          maxLength: 48
                          pattern: ^[a-z0-9]+([\.-][a-z0-9]+)*$
                        version:
                          description: "A version or a range, such as `>=1.2.0, <2.0.0` or `~1.2`. Default: any."
                          type: string
                          maxLength: 64
                        upgradeConstraintPolicy:
                          description: "`Ignore` allows any version, a lower one too, whatever is installed."
                          type: string
                          enum:
                            - Enforce
                            - Ignore
                          default: Enforce
                paused:
                  description: Stops this Extension and its App.
                  type: boolean
                skipCRDUpgradeSafetyCheck:
                  description: Install a bundle even if its CRD changes are unsafe.
                  type: boolean
                parameters:
                  description: Values for the parameters that the bundle declares.
                  type: object
                  maxProperties: 200
                  additionalProperties:
                    type: string
            status:
              type: object
              properties:
                paused:
                  type: boolean
                resolvedBundle:
                  type: object
                  required:
                    - name
                    - version
                  properties:
                    name:
                      type: string
                    version:
                      type: string
                installedBundle:
                  type: object
                  required:
                    - name
                    - version
                  properties:
                    name:
                      type: string
                    version:
                      type: string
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
