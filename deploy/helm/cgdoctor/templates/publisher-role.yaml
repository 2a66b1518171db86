{{- if and .Values.publisher.enabled .Values.rbac.create -}}
# A role cannot tell nodes or conditions apart. The admission policies do that.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cgdoctor.fullname" . }}-publisher
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "cgdoctor.fullname" . }}-publisher
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "cgdoctor.fullname" . }}-publisher}
subjects:
  - kind: ServiceAccount
    name: {{ include "cgdoctor.serviceAccountName" . }}
    namespace: {{ include "cgdoctor.namespace" . }}
{{- end }}
