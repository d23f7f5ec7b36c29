# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.sluice.dev
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "1"
spec:
  group: sluice.dev
  names:
    kind: Rollout
    plural: rollouts
    singular: rollout
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Version
          type: string
          jsonPath: .spec.version
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Wave
          type: integer
          jsonPath: .status.wave
        - name: Done
          type: integer
          jsonPath: .status.counts.done
        - name: Total
          type: integer
          jsonPath: .status.counts.total
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: The record of one channel's move to one version. The agent writes it, and `sluice rollout` steers it.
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
                - module
                - channel
                - version
                - id
              properties:
                module:
                  type: string
                channel:
                  type: string
                version:
                  description: The target.
                  type: string
                lastGoodVersion:
                  description: What a Kyma with no earlier version gets once this has halted.
                  type: string
                paused:
                  type: boolean
                aborted:
                  description: Roll back.
                  type: boolean
                expedited:
                  description: Skip waves and soak.
                  type: boolean
                resumes:
                  description: Raising it lets a halted or rolled back rollout go on.
                  type: integer
                  minimum: 0
                id:
                  description: Names this move. The Manifests that it moves carry it.
                  type: string
                unprovenVersions:
                  description: Earlier targets that never completed, and that nobody is rolled back to.
                  type: array
                  items:
                    type: string
            status:
              type: object
              properties:
                observedGeneration:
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
                version:
                  description: The target that this status is about.
                  type: string
                phase:
                  type: string
                  enum:
                    - Progressing
                    - Paused
                    - Halted
                    - RollingBack
                    - RolledBack
                    - Completed
                cause:
                  description: Why it stopped.
                  type: string
                wave:
                  description: The wave that is open, from 1.
                  type: integer
                waveSizes:
                  type: array
                  items:
                    type: integer
                soakUntil:
                  type: string
                  format: date-time
                resumes:
                  type: integer
                forgiven:
                  description: Kymas whose failure a resume has accepted.
                  type: array
                  items:
                    type: string
                admitted:
                  description: Kymas that may move, until they are done.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                      since:
                        description: When its progressDeadline began.
                        type: string
                        format: date-time
                counts:
                  type: object
                  required:
                    - total
                    - done
                    - inFlight
                    - waiting
                    - failed
                    - skipped
                  properties:
                    total:
                      type: integer
                    done:
                      type: integer
                    inFlight:
                      type: integer
                    waiting:
                      type: integer
                    failed:
                      type: integer
                    skipped:
                      type: integer
