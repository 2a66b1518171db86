# Every optional object, under the default names.
publisher: {enabled: true}
expect:
  cgroupDriver: systemd
  maxPods: 110
  containerLogMaxFiles: 10000000
  kubeReserved: {memory: 1Gi}
rbac:
  readers: [{kind: Group, name: on-call}]
networkPolicy: {enabled: true}
prometheus:
  podMonitor:
    enabled: true
    additionalLabels: {release: monitoring}
    interval: 1m
    relabelings: [{targetLabel: cluster, replacement: lab}]
prometheusRule:
  enabled: true
  additionalLabels: {release: monitoring}
