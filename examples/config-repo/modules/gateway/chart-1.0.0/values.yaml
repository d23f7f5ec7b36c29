image: registry.example.com/gateway:1.0.0
replicaCount: 1
clusterName: ""
