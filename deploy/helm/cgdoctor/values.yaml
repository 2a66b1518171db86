# The pod is root on its node. Install it in a namespace of its own, "cgdoctor",
# with the label pod-security.kubernetes.io/enforce=privileged.

image:
  # No image is published. Push the archive from "make image" to your registry,
  # or import it on each node under this default name.
  registry: localhost
  repository: cgdoctor
  # The default is the chart's appVersion.
  tag: ""
  # Such as sha256:0123...
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# These change the objects' names. The pods keep the label
# app.kubernetes.io/name=cgdoctor, by which "kubectl cgdoctor" finds them.
nameOverride: ""
fullnameOverride: ""
namespaceOverride: ""

commonLabels: {}
daemonsetAnnotations: {}
podLabels: {}
podAnnotations: {}

# More flags for "cgdoctor daemon", such as ["--ignore=pod-swapping:batch/*"].
extraArgs: []
env:
  # Keep it at about half of the memory limit.
  GOMEMLIMIT: 96MiB
resources:
  requests: {cpu: 10m, memory: 48Mi}
  limits: {memory: 192Mi}

# The kubelet settings that every node should have: a KubeletConfiguration, whole
# or in part. Write it here, or pass --set-file expect=FILE.
expect:

# The daemon matters most on a node in trouble. With this class it is never
# evicted, and never given swap.
priorityClassName: system-node-critical
tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
# Fargate and virtual kubelets cannot run the pod. If you set
# nodeSelectorTerms of your own, repeat these expressions in each.
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: eks.amazonaws.com/compute-type, operator: NotIn, values: [fargate]}
            - {key: type, operator: NotIn, values: [virtual-kubelet]}
# maxSurge cannot be used: only one daemon can have a node's socket.
updateStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: 10%

# A second container, which writes Events and node conditions. It alone gets a
# service account token. Needs Kubernetes 1.30. Do not also give cgdoctor's
# config to node-problem-detector, which would write the same conditions.
publisher:
  enabled: false
  env:
    GOMEMLIMIT: 32MiB
  resources:
    requests: {cpu: 1m, memory: 24Mi}
    limits: {memory: 64Mi}
  # A Job that removes the conditions from all nodes, after an uninstall or an
  # upgrade that turns the publisher off. Needs rbac.create.
  cleanup:
    enabled: true
    tolerations: []

serviceAccount:
  # It is created only for the publisher, or if you give a name.
  create: true
  name: ""
  annotations: {}

rbac:
  create: true
  # Who may run "kubectl cgdoctor status" and "why". They can list all nodes, pods
  # and Events, and read every node's report. For example:
  #   - {kind: Group, name: on-call}
  readers: []

networkPolicy:
  enabled: false
  # The default lets anyone reach the metrics port, and no other port.
  ingress: []
  # The default allows nothing, or everything if the publisher is on.
  egress: []

# For the Prometheus Operator. kube-prometheus-stack ignores both objects unless
# additionalLabels has {release: THE-NAME-OF-ITS-RELEASE}.
prometheus:
  podMonitor:
    enabled: false
    additionalLabels: {}
    interval: ""
    scrapeTimeout: ""
    relabelings: []
    metricRelabelings: []
prometheusRule:
  enabled: false
  additionalLabels: {}

# More objects, as maps or strings. Each is rendered as a template.
extraManifests: []
