# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: gitsyncs.sluice.dev
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "5"
spec:
  group: sluice.dev
  names:
    kind: GitSync
    plural: gitsyncs
    singular: gitsync
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Revision
          type: string
          jsonPath: .status.appliedRevision
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: Keeps the cluster equal to a folder of a Git repository.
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
                - url
              properties:
                url:
                  description: The repository.
                  type: string
                  minLength: 1
                  maxLength: 2048
                ref:
                  description: "What to follow. Default: the remote's HEAD."
                  type: object
                  properties:
                    branch:
                      description: A branch or, failing that, a tag of this name.
                      type: string
                      minLength: 1
                    tag:
                      type: string
                      minLength: 1
                    commit:
                      type: string
                      pattern: ^[0-9a-f]{40}$
                    semver:
                      description: The highest tag in this range, such as `>=1.2.0 <2.0.0`.
                      type: string
                      minLength: 1
                      maxLength: 256
                  x-kubernetes-validations:
                    - rule: "(has(self.branch) ? 1 : 0) + (has(self.tag) ? 1 : 0) + (has(self.semver) ? 1 : 0) + (has(self.commit) ? 1 : 0) <= 1"
                      message: set at most one of branch, tag, semver, commit
                path:
                  description: "The folder to read. Default: the root."
                  type: string
                interval:
                  description: "How often to poll. Default: 1m."
                  type: string
                  pattern: ^(\d+(\.\d+)?(ms|s|m|h))+$
                prune:
                  description: "Delete objects that leave the repository. Default: true."
                  type: boolean
                timeout:
                  description: "How long a fetch may take. Default: 60s."
                  type: string
                  pattern: ^(\d+(\.\d+)?(ms|s|m|h))+$
                secretRef:
                  description: Credentials for the repository, and its CA.
                  type: object
                  required:
                    - name
                  properties:
                    name:
                      description: A Secret in the same namespace, or for a Catalog in the agent's.
                      type: string
                      minLength: 1
                      maxLength: 253
                verify:
                  description: Apply only commits that one of the keys in this Secret has signed.
                  type: object
                  required:
                    - secretRef
                  properties:
                    secretRef:
                      description: Each value holds OpenPGP or SSH public keys.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          description: A Secret in the same namespace, or for a Catalog in the agent's.
                          type: string
                          minLength: 1
                          maxLength: 253
                decryption:
                  description: Decrypts the files that SOPS has encrypted.
                  type: object
                  required:
                    - secretRef
                  properties:
                    secretRef:
                      description: Each key that ends in `.agekey` holds age keys.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          description: A Secret in the same namespace, or for a Catalog in the agent's.
                          type: string
                          minLength: 1
                          maxLength: 253
                targetNamespace:
                  description: Puts every namespaced object there, as a kustomization's `namespace` does.
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                dependsOn:
                  description: GitSyncs that must be Ready at their current commit before this one begins on a new commit.
                  type: array
                  maxItems: 100
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 253
                      namespace:
                        description: "Default: this GitSync's."
                        type: string
                        minLength: 1
                        maxLength: 63
                wait:
                  description: "`Ready` and the commit status also wait for the objects to be healthy."
                  type: boolean
                hook:
                  description: Lets a Git host start a pass through POST /hooks/git.
                  type: object
                  required:
                    - secretRef
                  properties:
                    secretRef:
                      description: Its key `token` is the secret that the host was given.
                      type: object
                      required:
                        - name
                      properties:
                        name:
                          description: A Secret in the same namespace, or for a Catalog in the agent's.
                          type: string
                          minLength: 1
                          maxLength: 253
                notify:
                  description: Who is told of each result.
                  type: array
                  maxItems: 10
                  items:
                    description: One receiver.
                    type: object
                    required:
                      - type
                    properties:
                      type:
                        type: string
                        enum:
                          - github
                          - gitlab
                          - slack
                          - webhook
                      address:
                        description: "The URL of a webhook, or the API of a Git host. Default: the Secret's key `address`, or what follows from spec.url."
                        type: string
                        maxLength: 2048
                      secretRef:
                        description: Holds `token`, or an `address` that is secret.
                        type: object
                        required:
                          - name
                        properties:
                          name:
                            description: A Secret in the same namespace, or for a Catalog in the agent's.
                            type: string
                            minLength: 1
                            maxLength: 253
                pruneLimit:
                  description: Deletes are held when there are more than both of these.
                  type: object
                  properties:
                    objects:
                      description: "Default: 10."
                      type: integer
                      minimum: 0
                    percent:
                      description: "Default: 20."
                      type: integer
                      minimum: 0
                      maximum: 100
                mode:
                  description: "Detect reports what differs, and writes nothing. Default: Apply."
                  type: string
                  enum:
                    - Apply
                    - Detect
                suspend:
                  description: Stops every write, drift repair included.
                  type: boolean
                suspendReason:
                  description: Why it is suspended.
                  type: string
                  maxLength: 500
                serviceAccountName:
                  description: Act as this service account. Required outside the agent's namespace.
                  type: string
                  minLength: 1
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                deletionPolicy:
                  description: "What deleting this GitSync does to its objects. Default: Orphan."
                  type: string
                  enum:
                    - Orphan
                    - Delete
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
                appliedRevision:
                  description: The last commit that was applied whole.
                  type: string
                attemptedRevision:
                  description: The last commit that was fetched.
                  type: string
                lastHandledRequest:
                  description: The value of annotation sluice.dev/requested-at that the last pass saw.
                  type: string
                counts:
                  description: Objects of the last good commit.
                  type: object
                  required:
                    - declared
                    - failed
                    - held
                  properties:
                    declared:
                      type: integer
                    failed:
                      type: integer
                    held:
                      type: integer
                    drifted:
                      description: In Detect mode, objects that a pass would change.
                      type: integer
                history:
                  description: The last commits applied, newest first, each with its first 50 channel changes.
                  type: array
                  items:
                    type: object
                    required:
                      - revision
                      - subject
                      - appliedAt
                      - changes
                    properties:
                      revision:
                        type: string
                      subject:
                        type: string
                      appliedAt:
                        type: string
                        format: date-time
                      changes:
                        type: array
                        items:
                          type: object
                          required:
                            - module
                            - channel
                            - type
                          properties:
                            module:
                              type: string
                            channel:
                              description: A mandatory version is channel `mandatory`.
                              type: string
                            type:
                              type: string
                              enum:
                                - upgrade
                                - downgrade
                                - added
                                - removed
                            from:
                              type: string
                            to:
                              type: string
                plan:
                  description: In Detect mode, the first 100 steps that a pass in Apply mode would take. Deletes, holds, adoptions and replacements come first.
                  type: array
                  items:
                    type: string
                held:
                  description: The deletes and adoptions that wait for `sluice approve`.
                  type: object
                  required:
                    - id
                    - objects
                  properties:
                    id:
                      description: Names exactly this set.
                      type: string
                    adoptions:
                      description: How many of them are adoptions.
                      type: integer
                    objects:
                      description: The first 100, each with its reason.
                      type: array
                      items:
                        type: string
