{{- if .Values.prometheusRule.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "cgdoctor.fullname" . }}
  namespace: {{ include "cgdoctor.namespace" . }}
  labels:
    {{- merge (dict) (.Values.prometheusRule.additionalLabels | default dict) (include "cgdoctor.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
