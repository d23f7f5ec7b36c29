apiVersion: example.com/v1alpha1
kind: Function
metadata:
  name: hello
spec:
  size: 2
  code: console.log("hello")
  timeoutSeconds: 30
