apiVersion: platform.example.com/v1
kind: RuntimeProfile
metadata:
  name: standard
spec:
  machineType: small
  minNodes: 1
