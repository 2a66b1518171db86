{{- if hasPrefix "system-" (.Values.priorityClassName | default "") -}}
# GKE admits a pod with a system priority class, outside kube-system, only where a quota names that class.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: {{ include "cgdoctor.fullname" . }}-critical-pods
  namespace: {{ include "cgdoctor.namespace" . }}
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
spec:
  hard:
    # One for each node, so above the size of any cluster.
    pods: "1M"
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ .Values.priorityClassName }}]}
{{- end }}
