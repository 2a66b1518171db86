# Generated from deploy/helm/cgdoctor. Change the chart, and run:
#   go test -tags lab ./lab -run TestManifests -update-manifests
# GKE admits a pod with a system priority class, outside kube-system, only where a quota names that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: cgdoctor-critical-pods
  namespace: cgdoctor
  labels:
    app.kubernetes.io/instance: cgdoctor
    app.kubernetes.io/name: cgdoctor
spec:
  hard:
    # One for each node, so above the size of any cluster.
    pods: "1M"
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [system-node-critical]}
---
# With both roles, a user can run "kubectl cgdoctor status" and "why". Neither
# allows pods/exec, which in cgdoctor's pod is root on the node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: cgdoctor-reader
  labels:
    app.kubernetes.io/instance: cgdoctor
    app.kubernetes.io/name: cgdoctor
rules:
  - apiGroups: [""]
    resources: [nodes, pods, events]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cgdoctor-reader
  namespace: cgdoctor
  labels:
    app.kubernetes.io/instance: cgdoctor
    app.kubernetes.io/name: cgdoctor
rules:
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cgdoctor
  namespace: cgdoctor
  labels:
    app.kubernetes.io/instance: cgdoctor
    app.kubernetes.io/name: cgdoctor
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cgdoctor
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: cgdoctor
        app.kubernetes.io/name: cgdoctor
      annotations:
        kubectl.kubernetes.io/default-container: cgdoctor
    spec:
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: eks.amazonaws.com/compute-type
                operator: NotIn
                values:
                - fargate
              - key: type
                operator: NotIn
                values:
                - virtual-kubelet
      # Without it, cgroup.procs shows every process outside this pod as 0.
      hostPID: true
      serviceAccountName: default
      # The daemon never talks to the API server.
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: cgdoctor
          image: localhost/cgdoctor:latest
          imagePullPolicy: IfNotPresent
          args:
            - daemon
            - --root=/host
            - --metrics-address=:9858
            # The pod's own loopback: a port-forward reaches it, and other pods do not.
            - --forward-address=127.0.0.1:9859
          env:
            - {name: "GOMEMLIMIT", value: "96MiB"}
          ports:
            - {name: metrics, containerPort: 9858}
          # The first answer comes once the node has been read.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            periodSeconds: 30
          resources:
            limits:
              memory: 192Mi
            requests:
              cpu: 10m
              memory: 48Mi
          securityContext:
            # The runtime's socket and systemd's own admit no one else.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH]
            seccompProfile: {type: RuntimeDefault}
            # The default policies keep a container from the host's processes and sockets.
            appArmorProfile: {type: Unconfined}
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            # Without propagation this mount would pin other pods' volumes after they end.
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            - {name: socket, mountPath: /run/cgdoctor}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
        # The socket lies where the packaged daemon has it, for node-problem-detector.
        - name: socket
          hostPath: {path: /run/cgdoctor, type: DirectoryOrCreate}
        # For "cgdoctor bundle", which reads each bundle back through a temporary directory.
        - name: tmp
          emptyDir: {}
