# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: conversions.sluice.dev
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "1"
spec:
  group: sluice.dev
  names:
    kind: Conversion
    plural: conversions
    singular: conversion
  scope: Cluster
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Hub
          type: string
          jsonPath: .spec.hub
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
          description: How the versions of one CRD turn into each other. It is named after the CRD.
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
                - hub
              properties:
                hub:
                  description: The version that every other converts through.
                  type: string
                  minLength: 1
                  maxLength: 63
                versions:
                  description: Every version but the hub.
                  type: array
                  maxItems: 50
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  items:
                    type: object
                    required:
                      - name
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 63
                      rules:
                        description: A field that no rule names keeps its place.
                        type: array
                        maxItems: 200
                        items:
                          type: object
                          required:
                            - from
                            - to
                          properties:
                            from:
                              description: The field in this version. `[*]` stands for each item of a list.
                              type: string
                              minLength: 1
                              maxLength: 512
                            to:
                              description: The field in the hub.
                              type: string
                              minLength: 1
                              maxLength: 512
                            toHub:
                              description: A CEL expression that makes the hub's value from `self`.
                              type: string
                              minLength: 1
                              maxLength: 4096
                            fromHub:
                              description: A CEL expression that makes this version's value from `self`.
                              type: string
                              minLength: 1
                              maxLength: 4096
                            key:
                              description: Turns a map into a list, whose items hold their key in this field.
                              type: string
                              minLength: 1
                              maxLength: 253
                            fields:
                              description: Rules for each entry of that map, with paths from the entry.
                              type: array
                              maxItems: 100
                              items:
                                type: object
                                required:
                                  - from
                                  - to
                                properties:
                                  from:
                                    description: The field in this version. `[*]` stands for each item of a list.
                                    type: string
                                    minLength: 1
                                    maxLength: 512
                                  to:
                                    description: The field in the hub.
                                    type: string
                                    minLength: 1
                                    maxLength: 512
                                  toHub:
                                    description: A CEL expression that makes the hub's value from `self`.
                                    type: string
                                    minLength: 1
                                    maxLength: 4096
                                  fromHub:
                                    description: A CEL expression that makes this version's value from `self`.
                                    type: string
                                    minLength: 1
                                    maxLength: 4096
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
