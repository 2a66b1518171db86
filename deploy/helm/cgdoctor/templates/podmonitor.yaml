{{- $monitor := .Values.prometheus.podMonitor -}}
{{- if $monitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "cgdoctor.fullname" . }}
  namespace: {{ include "cgdoctor.namespace" . }}
  labels:
    {{- merge (dict) ($monitor.additionalLabels | default dict) (include "cgdoctor.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "cgdoctor.podSelector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      # The labels "namespace" and "pod" name the pod that swaps or was killed.
      honorLabels: true
      {{- range $field := list "interval" "scrapeTimeout" "metricRelabelings" }}
      {{- with get $monitor $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      relabelings:
        # The alerts expect this job, with the node's name as the instance.
        - {action: replace, targetLabel: job, replacement: cgdoctor}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
        # Otherwise a node's alerts would name cgdoctor's own pod, and start again with each new one.
        - {action: labeldrop, regex: namespace|pod|container}
        {{- with $monitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- end }}
