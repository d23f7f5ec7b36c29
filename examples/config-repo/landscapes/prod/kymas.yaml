apiVersion: operator.kyma-project.io/v1beta2
kind: Kyma
metadata:
  name: lab
  labels:
    kyma-project.io/region: eu-central-1
spec:
  channel: fast
  modules:
    - name: keda
    - name: telemetry
---
apiVersion: operator.kyma-project.io/v1beta2
kind: Kyma
metadata:
  name: shop-eu
  labels:
    tier: canary
    kyma-project.io/region: eu-central-1
spec:
  channel: regular
  modules:
    - name: keda
    - name: telemetry
---
apiVersion: operator.kyma-project.io/v1beta2
kind: Kyma
metadata:
  name: shop-us
  labels:
    kyma-project.io/region: us-east-1
spec:
  channel: regular
  modules:
    - name: keda
---
apiVersion: operator.kyma-project.io/v1beta2
kind: Kyma
metadata:
  name: payments
  labels:
    kyma-project.io/region: eu-west-1
spec:
  channel: regular
  modules:
    - name: keda
      version: 1.0.0 # pinned: follows no channel
    - name: telemetry
