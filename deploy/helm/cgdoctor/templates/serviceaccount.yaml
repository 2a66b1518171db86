{{- if and .Values.serviceAccount.create (include "cgdoctor.serviceAccountName" .) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "cgdoctor.serviceAccountName" . }}
  namespace: {{ include "cgdoctor.namespace" . }}
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
