{{- /*
Helm takes the publishers' rights away before their pods stop, so they cannot set
their conditions to Unknown. Without this Job, those would say False for ever.
*/ -}}
{{- $hook := "" -}}
{{- if and .Values.rbac.create .Values.publisher.cleanup.enabled -}}
  {{- if .Values.publisher.enabled -}}
    {{- $hook = "post-delete" -}}
  {{- else if .Release.IsUpgrade -}}
    {{- if lookup "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "" (printf "%s-publisher" (include "cgdoctor.fullname" .)) -}}
      {{- $hook = "post-upgrade" -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- if $hook -}}
{{- $name := printf "%s-cleanup" (include "cgdoctor.fullname" .) -}}
{{- $namespace := include "cgdoctor.namespace" . -}}
{{- /* Another name, so that nothing takes this pod for a daemon. */ -}}
{{- $labels := merge (dict "app.kubernetes.io/name" "cgdoctor-cleanup") (include "cgdoctor.labels" . | fromYaml) -}}
{{- $annotations := dict "helm.sh/hook" $hook "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" -}}
{{- $metadata := dict "name" $name "labels" $labels "annotations" $annotations -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  namespace: {{ $namespace }}
  {{- toYaml $metadata | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ $namespace }}}
---
apiVersion: batch/v1
kind: Job
metadata:
  namespace: {{ $namespace }}
  {{- merge (dict "annotations" (dict "helm.sh/hook-weight" "1")) $metadata | toYaml | nindent 2 }}
spec:
  backoffLimit: 2
  # Helm removes a Job that succeeds. One that fails stays this long, for its log.
  activeDeadlineSeconds: 900
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      labels:
        {{- toYaml $labels | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations: {{ toJson .Values.publisher.cleanup.tolerations }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      containers:
        - name: cleanup
          image: {{ include "cgdoctor.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [/usr/bin/cgdoctor-publisher, remove-conditions, --all-nodes]
          {{- with .Values.publisher.env }}
          env:
            {{- include "cgdoctor.env" . | trim | nindent 12 }}
          {{- end }}
          resources:
            {{- toYaml .Values.publisher.resources | nindent 12 }}
          securityContext:
            runAsUser: 59858
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile: {type: RuntimeDefault}
{{- end }}
