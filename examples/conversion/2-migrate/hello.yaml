apiVersion: example.com/v1alpha2
kind: Function
metadata:
  name: hello
spec:
  replicas: 2
  source:
    inline: console.log("hello")
  timeout: 30s
  runtime: nodejs22
