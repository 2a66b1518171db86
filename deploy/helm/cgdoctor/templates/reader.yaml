{{- if .Values.rbac.create -}}
# With both roles, a user can run "kubectl cgdoctor status" and "why". Neither
# allows pods/exec, which in cgdoctor's pod is root on the node.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "cgdoctor.fullname" . }}-reader
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes, pods, events]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ include "cgdoctor.fullname" . }}-reader
  namespace: {{ include "cgdoctor.namespace" . }}
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
{{- if .Values.rbac.readers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "cgdoctor.fullname" . }}-reader
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "cgdoctor.fullname" . }}-reader}
subjects:
  {{- toYaml .Values.rbac.readers | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "cgdoctor.fullname" . }}-reader
  namespace: {{ include "cgdoctor.namespace" . }}
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "cgdoctor.fullname" . }}-reader}
subjects:
  {{- toYaml .Values.rbac.readers | nindent 2 }}
{{- end }}
{{- end }}
