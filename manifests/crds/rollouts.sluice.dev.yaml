# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.sluice.dev
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "9"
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
                  description: What a new Kyma gets until the target is proven, and where a rollback leads if nothing better is known.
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
                failedVersions:
                  description: Earlier targets that were halted or rolled back.
                  type: array
                  items:
                    type: string
                approved:
                  description: The `status.approvalRequest` that a person has approved.
                  type: string
                actions:
                  description: The last things that people did with `sluice rollout`.
                  type: array
                  maxItems: 30
                  items:
                    type: object
                    required:
                      - action
                      - at
                    properties:
                      id:
                        type: string
                      action:
                        type: string
                        enum:
                          - approve
                          - pause
                          - resume
                          - expedite
                          - abort
                      at:
                        type: string
                        format: date-time
                      by:
                        description: The user, as the API server names them.
                        type: string
                        maxLength: 300
                      reason:
                        type: string
                        maxLength: 500
                      wave:
                        description: The wave that was approved.
                        type: integer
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
                  description: The current wave, from 1. It is open unless there is an `approvalRequest`.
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
                  description: Kymas whose failure a resume has accepted. They are no witnesses.
                  type: array
                  items:
                    type: string
                admitted:
                  description: Kymas that may move or are under way.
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
                      overdueSince:
                        description: When its deadline passed. It fails unless the next check finds it healthy.
                        type: string
                        format: date-time
                      unattendedSince:
                        description: Since when no agent has taken it up. Its deadline begins when one does.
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
                    stranded:
                      description: Those that a rollback has not brought back to health by the deadline.
                      type: integer
                id:
                  description: The `spec.id` that this status is about.
                  type: string
                policy:
                  description: The last policy that covered it, which it keeps until it completes.
                  type: object
                  required:
                    - name
                    - spec
                  properties:
                    name:
                      type: string
                    spec:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                soakSince:
                  description: When the soak of the open wave began.
                  type: string
                  format: date-time
                checkAfter:
                  description: Asks for the check after the soak. A Manifest answers by repeating it in condition `Checked`.
                  type: string
                  format: date-time
                watched:
                  description: Kymas that are checked often during the soak, or have yet to answer the check after it.
                  type: array
                  items:
                    type: string
                reached:
                  description: The most Kymas of the open wave that have had the target at once. The wave needs its witnesses even if they leave.
                  type: integer
                witnessed:
                  description: Whether a wave has had its witnesses.
                  type: boolean
                waitsFor:
                  description: The evidence that is missing.
                  type: string
                reapplying:
                  description: The Kymas that may get the values that their changed labels select, and those that soak with them.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                      wasUnhealthy:
                        description: Its module was not healthy before.
                        type: boolean
                      values:
                        description: The hash of the values that it is healthy with.
                        type: string
                      healthySince:
                        description: When it was first seen healthy with them.
                        type: string
                        format: date-time
                      isStandIn:
                        description: It counts as a canary, since a Kyma that had the values left before it had soaked.
                        type: boolean
                      isSoaking:
                        description: It has given up its place, and holds up only later waves.
                        type: boolean
                reapplyingChecks:
                  description: The latest reading of each check on the Kymas in `reapplying`.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - query
                      - state
                      - message
                    properties:
                      name:
                        type: string
                      query:
                        description: A hash of the query.
                        type: string
                      at:
                        description: When the reading was taken.
                        type: string
                        format: date-time
                      failedAt:
                        description: When the query last failed.
                        type: string
                        format: date-time
                      state:
                        type: string
                        enum:
                          - Pending
                          - Good
                          - Bad
                          - NoData
                      message:
                        type: string
                      baseline:
                        description: The baseline before the first move.
                        type: number
                      badReadings:
                        description: By Kyma, how many bad readings it has had in a row.
                        type: object
                        additionalProperties:
                          type: integer
                      excused:
                        description: Kymas that were out of bounds before their move, and have had no good reading since.
                        type: array
                        items:
                          type: string
                      recovering:
                        description: Kymas that an unproven version left out of bounds. They hold their wave up until they have a good reading.
                        type: array
                        items:
                          type: string
                borrowed:
                  description: The Kyma that stands in for an empty first wave.
                  type: string
                failures:
                  description: The failures that count against the release.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - wave
                    properties:
                      name:
                        type: string
                      wave:
                        type: integer
                      message:
                        type: string
                rollbackSince:
                  description: When the rollback began.
                  type: string
                  format: date-time
                stranded:
                  description: The first 100 Kymas that a rollback has not brought back to health by the deadline.
                  type: array
                  items:
                    type: string
                kymaSelector:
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
                fromNothing:
                  description: Kymas that lack the mandatory module wait for their wave.
                  type: boolean
                observedAt:
                  description: When an agent last ran, while a deadline does. The time from then to the next start is excused.
                  type: string
                  format: date-time
                approvalRequest:
                  description: The current wave waits until `spec.approved` repeats this.
                  type: string
                approvedWave:
                  description: The last wave that an approval has opened.
                  type: integer
                passedWaves:
                  description: The waves that have had their witnesses.
                  type: array
                  items:
                    type: integer
                checks:
                  description: The latest reading of each of the policy's checks.
                  type: array
                  items:
                    type: object
                    required:
                      - name
                      - query
                      - state
                      - message
                    properties:
                      name:
                        type: string
                      query:
                        description: A hash of the query.
                        type: string
                      at:
                        description: When the reading was taken.
                        type: string
                        format: date-time
                      failedAt:
                        description: When the query last failed.
                        type: string
                        format: date-time
                      state:
                        type: string
                        enum:
                          - Pending
                          - Good
                          - Bad
                          - NoData
                      message:
                        type: string
                      baseline:
                        description: The baseline before the first move.
                        type: number
                      badReadings:
                        description: By Kyma, how many bad readings it has had in a row.
                        type: object
                        additionalProperties:
                          type: integer
                      excused:
                        description: Kymas that were out of bounds before their move, and have had no good reading since.
                        type: array
                        items:
                          type: string
                      recovering:
                        description: Kymas that an unproven version left out of bounds. They hold their wave up until they have a good reading.
                        type: array
                        items:
                          type: string
