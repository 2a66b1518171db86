{{/* Short enough that a suffix still fits into a label's 63 characters. */}}
{{- define "cgdoctor.fullname" -}}
{{- $name := .Values.nameOverride | default .Chart.Name -}}
{{- $joined := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) -}}
{{- .Values.fullnameOverride | default $joined | trunc 55 | trimSuffix "-" -}}
{{- end -}}

{{- define "cgdoctor.namespace" -}}
{{- .Values.namespaceOverride | default .Release.Namespace -}}
{{- end -}}

{{/* They pick out the daemon's pods of this release. */}}
{{- define "cgdoctor.podSelector" -}}
app.kubernetes.io/name: cgdoctor
app.kubernetes.io/instance: {{ .Release.Name | toYaml }}
{{- end -}}

{{- define "cgdoctor.labels" -}}
{{- $chart := printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_." -}}
{{- $helm := dict "app.kubernetes.io/managed-by" .Release.Service "helm.sh/chart" $chart -}}
{{- merge (include "cgdoctor.podSelector" . | fromYaml) $helm (.Values.commonLabels | default dict) | toYaml -}}
{{- end -}}

{{- define "cgdoctor.image" -}}
{{- $image := .Values.image -}}
{{- list $image.registry $image.repository | compact | join "/" }}:{{ $image.tag | default .Chart.AppVersion }}
{{- with $image.digest }}@{{ . }}{{ end -}}
{{- end -}}

{{/* Empty if the pod needs no account of its own. */}}
{{- define "cgdoctor.serviceAccountName" -}}
{{- if .Values.serviceAccount.name -}}
{{- .Values.serviceAccount.name -}}
{{- else if .Values.publisher.enabled -}}
{{- if not .Values.serviceAccount.create -}}
{{- fail "the publisher needs its own service account: set serviceAccount.name or serviceAccount.create" -}}
{{- end -}}
{{- include "cgdoctor.fullname" . -}}
{{- end -}}
{{- end -}}

{{- define "cgdoctor.env" -}}
{{- range $name, $value := . }}
- {name: {{ $name | quote }}, value: {{ $value | quote }}}
{{- end }}
{{- end -}}

{{- define "cgdoctor.expect" -}}
{{- if kindIs "string" .Values.expect -}}
{{- .Values.expect -}}
{{- else -}}
{{- toYaml .Values.expect -}}
{{- end -}}
{{- end -}}
