# Other names, labels that clash with the chart's own, and defaults that are removed.
nameOverride: checker
namespaceOverride: kube-system
image:
  registry: registry.example
  repository: tools/cgdoctor
  tag: v1.2.3
  digest: sha256:0000000000000000000000000000000000000000000000000000000000000000
imagePullSecrets: [{name: registry}]
commonLabels: {team: nodes, app.kubernetes.io/name: common}
podLabels: {app.kubernetes.io/name: other}
podAnnotations: {prometheus.io/scrape: "true"}
daemonsetAnnotations: {owner: nodes}
extraArgs: [--no-ebpf, "--ignore=pod-swapping:batch/*"]
env: {GOMEMLIMIT: null, GOMAXPROCS: 2}
expect: |
  cgroupDriver: systemd
priorityClassName: ""
tolerations: []
affinity: null
resources: null
updateStrategy: {type: OnDelete}
serviceAccount:
  name: node-tools
  annotations: {owner: nodes}
networkPolicy:
  enabled: true
  ingress:
    - from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
extraManifests:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}-map"}}
  - |
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: {{ .Release.Name }}-text}
