apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cgdoctor
  labels:
    app.kubernetes.io/name: cgdoctor
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cgdoctor
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cgdoctor
    spec:
      # It matters most on a node in trouble: never evicted, and never given swap.
      priorityClassName: system-node-critical
      tolerations:
        - operator: Exists
      nodeSelector:
        kubernetes.io/os: linux
      # Without it, cgroup.procs shows every process outside this pod as 0.
      hostPID: true
      # The daemon never talks to the API server.
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: cgdoctor
          image: localhost/cgdoctor:latest
          imagePullPolicy: IfNotPresent
          args: [daemon, --root=/host, "--metrics-address=:9858"]
          env:
            - {name: GOMEMLIMIT, value: 96MiB}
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
            requests: {cpu: 10m, memory: 48Mi}
            limits: {memory: 192Mi}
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
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
        # The socket lies where the packaged daemon has it, for node-problem-detector.
        - name: socket
          hostPath: {path: /run/cgdoctor, type: DirectoryOrCreate}
