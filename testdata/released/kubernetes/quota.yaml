# GKE admits a pod with a system priority class, outside kube-system, only where a quota names that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: cgdoctor-critical-pods
spec:
  hard:
    # One for each node, so above the size of any cluster.
    pods: "1M"
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
