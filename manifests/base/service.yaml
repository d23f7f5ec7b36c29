apiVersion: v1
kind: Service
metadata:
  name: sluice
  namespace: kcp-system
spec:
  # Shards serve neither the push hook nor the webhook.
  selector:
    app.kubernetes.io/name: sluice
    app.kubernetes.io/component: agent
  ports:
    - { name: http, port: 9440, targetPort: http }
    - { name: webhook, port: 9443, targetPort: webhook }
