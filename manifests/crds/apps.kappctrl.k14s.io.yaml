# Generated from schemas/ by `npm run generate`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: apps.kappctrl.k14s.io
  labels:
    app.kubernetes.io/part-of: sluice
  annotations:
    sluice.dev/revision: "3"
spec:
  group: kappctrl.k14s.io
  names:
    kind: App
    plural: apps
    singular: app
  scope: Namespaced
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Description
          type: string
          jsonPath: .status.friendlyDescription
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          description: A set of objects to fetch and deploy, in kapp-controller's terms.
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
              properties:
                serviceAccountName:
                  description: The account, in this namespace, whose rights deploy the App.
                  type: string
                cluster:
                  description: Another cluster to deploy to, in place of `serviceAccountName`.
                  type: object
                  properties:
                    namespace:
                      type: string
                    kubeconfigSecretRef:
                      type: object
                      properties:
                        name:
                          type: string
                        key:
                          type: string
                fetch:
                  type: array
                  items:
                    type: object
                    properties:
                      path:
                        description: Where this step's files go.
                        type: string
                      inline:
                        type: object
                        properties:
                          paths:
                            type: object
                            additionalProperties:
                              type: string
                          pathsFrom:
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    directoryPath:
                                      type: string
                                configMapRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                    directoryPath:
                                      type: string
                      git:
                        type: object
                        properties:
                          url:
                            type: string
                          ref:
                            type: string
                          refSelection:
                            type: object
                            properties:
                              semver:
                                type: object
                                properties:
                                  constraints:
                                    type: string
                                  prereleases:
                                    type: object
                                    properties:
                                      identifiers:
                                        type: array
                                        items:
                                          type: string
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                          subPath:
                            type: string
                          depth:
                            type: integer
                          lfsSkipSmudge:
                            type: boolean
                          forceHTTPBasicAuth:
                            type: boolean
                      http:
                        type: object
                        properties:
                          url:
                            type: string
                          sha256:
                            type: string
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                          subPath:
                            type: string
                      image:
                        type: object
                        properties:
                          url:
                            type: string
                          tagSelection:
                            type: object
                            properties:
                              semver:
                                type: object
                                properties:
                                  constraints:
                                    type: string
                                  prereleases:
                                    type: object
                                    properties:
                                      identifiers:
                                        type: array
                                        items:
                                          type: string
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                          subPath:
                            type: string
                      helmChart:
                        type: object
                        properties:
                          name:
                            type: string
                          version:
                            description: "A version or a range. Default: the highest."
                            type: string
                          repository:
                            type: object
                            properties:
                              url:
                                type: string
                              secretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                      imgpkgBundle:
                        type: object
                        properties:
                          image:
                            type: string
                          tagSelection:
                            type: object
                            properties:
                              semver:
                                type: object
                                properties:
                                  constraints:
                                    type: string
                                  prereleases:
                                    type: object
                                    properties:
                                      identifiers:
                                        type: array
                                        items:
                                          type: string
                          secretRef:
                            type: object
                            properties:
                              name:
                                type: string
                template:
                  type: array
                  items:
                    type: object
                    properties:
                      ytt:
                        type: object
                        properties:
                          ignoreUnknownComments:
                            type: boolean
                          strict:
                            type: boolean
                          inline:
                            type: object
                            properties:
                              paths:
                                type: object
                                additionalProperties:
                                  type: string
                              pathsFrom:
                                type: array
                                items:
                                  type: object
                                  properties:
                                    secretRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        directoryPath:
                                          type: string
                                    configMapRef:
                                      type: object
                                      properties:
                                        name:
                                          type: string
                                        directoryPath:
                                          type: string
                          paths:
                            type: array
                            items:
                              type: string
                          fileMarks:
                            type: array
                            items:
                              type: string
                          valuesFrom:
                            description: Values files. A later one wins.
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                configMapRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                path:
                                  type: string
                                downwardAPI:
                                  type: object
                                  properties:
                                    items:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                          fieldPath:
                                            type: string
                                          kubernetesVersion:
                                            type: object
                                            properties:
                                              version:
                                                type: string
                                          kappControllerVersion:
                                            type: object
                                            properties:
                                              version:
                                                type: string
                                          kubernetesAPIs:
                                            type: object
                                            properties:
                                              groupVersions:
                                                type: array
                                                items:
                                                  type: string
                      kbld:
                        description: Applies an image lock. It resolves no tags.
                        type: object
                        properties:
                          paths:
                            type: array
                            items:
                              type: string
                      helmTemplate:
                        type: object
                        properties:
                          name:
                            type: string
                          namespace:
                            type: string
                          path:
                            type: string
                          valuesFrom:
                            description: Values files. A later one wins.
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                configMapRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                path:
                                  type: string
                                downwardAPI:
                                  type: object
                                  properties:
                                    items:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                          fieldPath:
                                            type: string
                                          kubernetesVersion:
                                            type: object
                                            properties:
                                              version:
                                                type: string
                                          kappControllerVersion:
                                            type: object
                                            properties:
                                              version:
                                                type: string
                                          kubernetesAPIs:
                                            type: object
                                            properties:
                                              groupVersions:
                                                type: array
                                                items:
                                                  type: string
                          kubernetesVersion:
                            type: object
                            properties:
                              version:
                                type: string
                          kubernetesAPIs:
                            type: object
                            properties:
                              groupVersions:
                                type: array
                                items:
                                  type: string
                      kustomize:
                        description: For kapp-controller. Sluice's own deployer refuses it.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      jsonnet:
                        description: For kapp-controller. Sluice's own deployer refuses it.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      sops:
                        type: object
                        properties:
                          age:
                            type: object
                            properties:
                              privateKeysSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                          pgp:
                            description: For kapp-controller. Sluice's own deployer refuses it.
                            type: object
                            properties:
                              privateKeysSecretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                          paths:
                            type: array
                            items:
                              type: string
                      cue:
                        type: object
                        properties:
                          paths:
                            type: array
                            items:
                              type: string
                          valuesFrom:
                            description: Values files. A later one wins.
                            type: array
                            items:
                              type: object
                              properties:
                                secretRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                configMapRef:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                path:
                                  type: string
                                downwardAPI:
                                  type: object
                                  properties:
                                    items:
                                      type: array
                                      items:
                                        type: object
                                        properties:
                                          name:
                                            type: string
                                          fieldPath:
                                            type: string
                                          kubernetesVersion:
                                            type: object
                                            properties:
                                              version:
                                                type: string
                                          kappControllerVersion:
                                            type: object
                                            properties:
                                              version:
                                                type: string
                                          kubernetesAPIs:
                                            type: object
                                            properties:
                                              groupVersions:
                                                type: array
                                                items:
                                                  type: string
                          inputExpression:
                            type: string
                          outputExpression:
                            type: string
                deploy:
                  type: array
                  items:
                    type: object
                    properties:
                      kapp:
                        type: object
                        properties:
                          intoNs:
                            description: Puts every namespaced object there.
                            type: string
                          mapNs:
                            type: array
                            items:
                              type: string
                          rawOptions:
                            type: array
                            items:
                              type: string
                          inspect:
                            type: object
                            properties:
                              rawOptions:
                                type: array
                                items:
                                  type: string
                          delete:
                            type: object
                            properties:
                              rawOptions:
                                type: array
                                items:
                                  type: string
                paused:
                  description: Start no further pass.
                  type: boolean
                canceled:
                  description: Stop the pass under way, and start no other.
                  type: boolean
                noopDelete:
                  description: Deleting the App leaves its objects.
                  type: boolean
                defaultNamespace:
                  description: "For objects that name none. Default: the App's."
                  type: string
                syncPeriod:
                  description: "Between two passes. Default and minimum: 30s."
                  type: string
            status:
              type: object
              properties:
                observedGeneration:
                  type: integer
                friendlyDescription:
                  type: string
                usefulErrorMessage:
                  type: string
                managedAppName:
                  type: string
                consecutiveReconcileFailures:
                  type: integer
                consecutiveReconcileSuccesses:
                  type: integer
                conditions:
                  type: array
                  items:
                    type: object
                    required:
                      - type
                      - status
                    properties:
                      type:
                        type: string
                      status:
                        type: string
                      reason:
                        type: string
                      message:
                        type: string
                fetch:
                  type: object
                  properties:
                    error:
                      type: string
                    exitCode:
                      type: integer
                    stdout:
                      type: string
                    stderr:
                      type: string
                    startedAt:
                      type: string
                      format: date-time
                    updatedAt:
                      type: string
                      format: date-time
                template:
                  type: object
                  properties:
                    error:
                      type: string
                    exitCode:
                      type: integer
                    stdout:
                      type: string
                    stderr:
                      type: string
                    startedAt:
                      type: string
                      format: date-time
                    updatedAt:
                      type: string
                      format: date-time
                inspect:
                  type: object
                  properties:
                    error:
                      type: string
                    exitCode:
                      type: integer
                    stdout:
                      type: string
                    stderr:
                      type: string
                    startedAt:
                      type: string
                      format: date-time
                    updatedAt:
                      type: string
                      format: date-time
                deploy:
                  type: object
                  properties:
                    error:
                      type: string
                    exitCode:
                      type: integer
                    stdout:
                      type: string
                    stderr:
                      type: string
                    startedAt:
                      type: string
                      format: date-time
                    updatedAt:
                      type: string
                      format: date-time
                    finished:
                      type: boolean
                    kapp:
                      description: What kapp has deployed.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
