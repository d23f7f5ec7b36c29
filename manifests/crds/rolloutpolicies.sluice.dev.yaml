# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutpolicies.sluice.dev
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "3"
spec:
  group: sluice.dev
  names:
    kind: RolloutPolicy
    plural: rolloutpolicies
    singular: rolloutpolicy
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      additionalPrinterColumns:
        - name: Max in flight
          type: integer
          jsonPath: .spec.maxInFlight
        - name: Paused
          type: boolean
          jsonPath: .spec.paused
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: How carefully a channel change reaches the fleet.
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
                modules:
                  description: "Default: all."
                  type: array
                  items:
                    type: string
                channels:
                  description: "Default: all. A mandatory version is channel `mandatory`."
                  type: array
                  items:
                    type: string
                    minLength: 3
                    maxLength: 32
                    pattern: ^[a-z]+$
                waves:
                  description: Whoever is left is the last wave.
                  type: array
                  maxItems: 50
                  items:
                    type: object
                    properties:
                      selector:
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
                      percent:
                        description: Cumulative, by a stable hash of the Kyma's name.
                        type: integer
                        minimum: 0
                        maximum: 100
                      soak:
                        description: How long the wave must stay healthy before the next.
                        type: string
                        pattern: ^(\d+(\.\d+)?(ms|s|m|h))+$
                      minReady:
                        description: "How many members must be found healthy after the soak: a number, or a percentage of those that can be reached. Default: 1."
                        x-kubernetes-int-or-string: true
                        minimum: 1
                        pattern: ^(100|[1-9]?[0-9])%$
                      maxFailures:
                        description: "How many of this wave may fail, in place of the policy's budget: a number or a percentage."
                        x-kubernetes-int-or-string: true
                        minimum: 0
                        pattern: ^(100|[1-9]?[0-9])%$
                      approval:
                        description: The wave opens only after `sluice rollout approve`.
                        type: boolean
                    x-kubernetes-validations:
                      - rule: "(has(self.selector) ? 1 : 0) + (has(self.percent) ? 1 : 0) == 1"
                        message: set exactly one of selector, percent
                maxInFlight:
                  description: "How many Kymas may be upgrading at once. Default and most: 500."
                  type: integer
                  minimum: 1
                maxFailures:
                  description: "How many may fail: a number, or a percentage of the open waves. Default: 0."
                  x-kubernetes-int-or-string: true
                  minimum: 0
                  pattern: ^(100|[1-9]?[0-9])%$
                progressDeadline:
                  description: "How long one may take to become Ready. Default: 10m."
                  type: string
                  pattern: ^(\d+(\.\d+)?(ms|s|m|h))+$
                onFailure:
                  description: "Default: Halt."
                  type: string
                  enum:
                    - Halt
                    - Rollback
                paused:
                  description: "A freeze: nobody is admitted."
                  type: boolean
                checks:
                  description: Metrics that a runtime must keep within bounds, from its move to the end of the soak.
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                      - prometheus
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      prometheus:
                        type: object
                        required:
                          - address
                          - query
                        properties:
                          address:
                            description: The URL below which `/api/v1/query` is.
                            type: string
                            maxLength: 2000
                            pattern: ^https?://[^/?#@\s]+(/[^?#\s]*)?$
                          query:
                            description: PromQL, in which `${module}`, `${channel}` and `${version}` are filled in.
                            type: string
                            minLength: 1
                            maxLength: 4000
                          runtimeLabel:
                            description: The label that holds the Kyma's name. Without it, the query gives one number for all that have moved.
                            type: string
                          secretRef:
                            description: "`bearerToken`, or `username` and `password`; and `ca.crt`."
                            type: object
                            required:
                              - name
                            properties:
                              name:
                                description: A Secret in the same namespace, or for a Catalog in the agent's.
                                type: string
                                minLength: 1
                                maxLength: 253
                      max:
                        description: A higher reading is bad.
                        type: number
                      min:
                        description: A lower reading is bad.
                        type: number
                      maxOverBaseline:
                        description: A reading above this many times the median of the runtimes that have not moved is bad.
                        type: number
                        minimum: 1
                      interval:
                        description: "Between two queries. Default: 1m."
                        type: string
                        pattern: ^(\d+(\.\d+)?(ms|s|m|h))+$
                      failureLimit:
                        description: "How many bad readings in a row fail a runtime. Default: 1."
                        type: integer
                        minimum: 1
