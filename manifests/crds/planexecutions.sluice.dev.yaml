# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: planexecutions.sluice.dev
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "1"
spec:
  group: sluice.dev
  names:
    kind: PlanExecution
    plural: planexecutions
    singular: planexecution
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Extension
          type: string
          jsonPath: .spec.extension
        - name: Plan
          type: string
          jsonPath: .spec.plan
        - name: Version
          type: string
          jsonPath: .spec.bundle.version
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Message
          type: string
          jsonPath: .status.message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: The record of one run of one plan of an Extension. Sluice writes it.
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
                - extension
                - sequence
                - plan
                - bundle
                - parameters
              properties:
                extension:
                  type: string
                sequence:
                  description: Counts the Extension's runs, from 1.
                  type: integer
                plan:
                  description: "`deploy`, `upgrade`, `update`, or a parameter's trigger."
                  type: string
                bundle:
                  type: object
                  required:
                    - name
                    - version
                  properties:
                    name:
                      type: string
                    version:
                      type: string
                parameters:
                  description: All of the Extension's parameters at the time.
                  type: object
                  additionalProperties:
                    type: string
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum:
                    - Running
                    - Succeeded
                    - Failed
                    - Superseded
                message:
                  type: string
                ran:
                  description: The plan's own objects have all succeeded.
                  type: boolean
                installed:
                  description: The App has deployed this bundle with these parameters.
                  type: boolean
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
