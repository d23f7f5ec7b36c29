apiVersion: sluice.dev/v1alpha1
kind: Parameters
parameters:
  - { name: replicas, type: integer, default: "1" }
  - { name: schema, required: true, trigger: migrate }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
spec:
  replicas: ${replicas}
  selector:
    matchLabels: { app: ledger }
  template:
    metadata:
      labels: { app: ledger }
    spec:
      containers:
        - name: ledger
          image: registry.example.com/ledger:1.0.0
          env:
            - name: SCHEMA
              value: ${schema}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ledger-migrate
  annotations:
    sluice.dev/plan: deploy,upgrade,migrate
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: registry.example.com/ledger:1.0.0
          args: [migrate, --to, "${schema}"]
