apiVersion: sluice.dev/v1alpha1
kind: Conversion
metadata:
  name: functions.example.com
spec:
  hub: v1alpha2
  versions:
    - name: v1alpha1
      rules:
        - { from: spec.size, to: spec.replicas }
        - { from: spec.code, to: spec.source.inline }
        - from: spec.timeoutSeconds
          to: spec.timeout
          toHub: string(self) + 's'
          fromHub: duration(self).getSeconds()
        - from: status.conditions
          to: status.conditions
          key: type
          fields:
            - from: ready
              to: status
              toHub: "self ? 'True' : 'False'"
              fromHub: self == 'True'
