{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "cgdoctor.fullname" . }}
  namespace: {{ include "cgdoctor.namespace" . }}
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "cgdoctor.podSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    {{- with .Values.networkPolicy.ingress }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    - ports: [{port: 9858, protocol: TCP}]
    {{- end }}
  {{- if .Values.networkPolicy.egress }}
  egress:
    {{- toYaml .Values.networkPolicy.egress | nindent 4 }}
  {{- else if .Values.publisher.enabled }}
  # The API server's address and port differ from cluster to cluster.
  egress: [{}]
  {{- end }}
{{- end }}
