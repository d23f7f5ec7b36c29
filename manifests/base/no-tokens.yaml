# Kubernetes fills a Secret of this type with a token for any service account of its namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: sluice-no-tokens
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: by-the-agent
      expression: request.userInfo.username == 'system:serviceaccount:kcp-system:sluice' && request.namespace == 'kcp-system'
  validations:
    - expression: "!has(object.type) || object.type != 'kubernetes.io/service-account-token'"
      message: the agent may not write a service account's token Secret
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: sluice-no-tokens
spec:
  policyName: sluice-no-tokens
  validationActions: [Deny]
