{{- if .Values.expect -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "cgdoctor.fullname" . }}-expect
  namespace: {{ include "cgdoctor.namespace" . }}
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
data:
  expect.yaml: {{ include "cgdoctor.expect" . | toJson }}
{{- end }}
