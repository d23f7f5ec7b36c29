- values:
    clusterName: ${kyma.name}
- selector:
    matchLabels:
      size: large
  values:
    replicaCount: 6
