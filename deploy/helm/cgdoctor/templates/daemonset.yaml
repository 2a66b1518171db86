{{- $hasAppArmorField := semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version -}}
{{- $annotations := dict "kubectl.kubernetes.io/default-container" "cgdoctor" -}}
{{- if not $hasAppArmorField -}}
{{- $_ := set $annotations "container.apparmor.security.beta.kubernetes.io/cgdoctor" "unconfined" -}}
{{- end -}}
{{- if .Values.expect -}}
{{- /* The daemon reads the file only as it starts, so a change must replace the pods. */ -}}
{{- $_ := set $annotations "checksum/expect" (include "cgdoctor.expect" . | sha256sum) -}}
{{- end -}}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "cgdoctor.fullname" . }}
  namespace: {{ include "cgdoctor.namespace" . }}
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
  {{- with .Values.daemonsetAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cgdoctor
      {{- /* A selector cannot be changed, and installs of deploy/kubernetes have only the name. */}}
      {{- if ne (include "cgdoctor.fullname" .) "cgdoctor" }}
      app.kubernetes.io/instance: {{ .Release.Name | toYaml }}
      {{- end }}
  updateStrategy:
    {{- if eq .Values.updateStrategy.type "OnDelete" }}
    type: OnDelete
    {{- else }}
    {{- toYaml .Values.updateStrategy | nindent 4 }}
    {{- end }}
  template:
    metadata:
      labels:
        {{- merge (include "cgdoctor.podSelector" . | fromYaml) (.Values.podLabels | default dict) (.Values.commonLabels | default dict) | toYaml | nindent 8 }}
      annotations:
        {{- merge $annotations (.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ . }}
      {{- end }}
      {{- range $field := list "tolerations" "nodeSelector" "affinity" "imagePullSecrets" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      # Without it, cgroup.procs shows every process outside this pod as 0.
      hostPID: true
      {{- /* Never left out: the API server would keep the old name, from the deprecated field "serviceAccount". */}}
      serviceAccountName: {{ include "cgdoctor.serviceAccountName" . | default "default" }}
      # The daemon never talks to the API server.
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: cgdoctor
          image: {{ include "cgdoctor.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - daemon
            - --root=/host
            - --metrics-address=:9858
            # The pod's own loopback: a port-forward reaches it, and other pods do not.
            - --forward-address=127.0.0.1:9859
            {{- if .Values.expect }}
            - --expect=/etc/cgdoctor/expect.yaml
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with .Values.env }}
          env:
            {{- include "cgdoctor.env" . | trim | nindent 12 }}
          {{- end }}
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
            {{- toYaml .Values.resources | nindent 12 }}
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
            {{- if $hasAppArmorField }}
            appArmorProfile: {type: Unconfined}
            {{- end }}
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            # Without propagation this mount would pin other pods' volumes after they end.
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            - {name: socket, mountPath: /run/cgdoctor}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.expect }}
            - {name: expect, mountPath: /etc/cgdoctor, readOnly: true}
            {{- end }}
        {{- if .Values.publisher.enabled }}
        - name: publisher
          image: {{ include "cgdoctor.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/bin/cgdoctor-publisher]
          args: ["--node=$(NODE_NAME)"]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
            {{- include "cgdoctor.env" .Values.publisher.env | trim | nindent 12 }}
          resources:
            {{- toYaml .Values.publisher.resources | nindent 12 }}
          securityContext:
            # It sees the host's processes, so its user must be one that no workload has.
            runAsUser: 59858
            runAsNonRoot: true
            # The group of the daemon's socket.
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile: {type: RuntimeDefault}
            # The default type may not connect to a socket of the host.
            seLinuxOptions: {type: spc_t}
          volumeMounts:
            - {name: socket, mountPath: /run/cgdoctor, readOnly: true}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
        {{- end }}
      volumes:
        - name: host
          hostPath: {path: /, type: Directory}
        # The socket lies where the packaged daemon has it, for node-problem-detector.
        - name: socket
          hostPath: {path: /run/cgdoctor, type: DirectoryOrCreate}
        # For "cgdoctor bundle", which reads each bundle back through a temporary directory.
        - name: tmp
          emptyDir: {}
        {{- if .Values.expect }}
        - name: expect
          configMap: {name: {{ include "cgdoctor.fullname" . }}-expect}
        {{- end }}
        {{- if .Values.publisher.enabled }}
        # What automountServiceAccountToken would give to both containers.
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 3600}
              - configMap:
                  name: kube-root-ca.crt
                  items: [{key: ca.crt, path: ca.crt}]
        {{- end }}
