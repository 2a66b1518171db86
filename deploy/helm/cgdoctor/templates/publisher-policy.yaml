{{- if .Values.publisher.enabled -}}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version -}}
{{- fail "publisher.enabled needs Kubernetes 1.30, which can keep a token to its own node. On an older cluster, use cgdoctor-publisher.service" -}}
{{- end -}}
{{- $user := printf "system:serviceaccount:%s:%s" (include "cgdoctor.namespace" .) (include "cgdoctor.serviceAccountName" .) -}}
{{- /* The API server sets this for a token that is bound to a pod. */ -}}
{{- $ownNode := "request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "cgdoctor.fullname" . }}-publisher-nodes
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes/status]}
  matchConditions:
    - name: is-publisher
      expression: request.userInfo.username == '{{ $user }}'
  variables:
    - name: ownNode
      expression: {{ $ownNode }}
    - name: ownTypes
      expression: "['CgroupDriverProblem', 'SwapProblem', 'CgroupProblem', 'MemoryProblem']"
    - name: new
      expression: dyn(object)
    - name: old
      expression: dyn(oldObject)
    - name: newOthers
      expression: variables.new.status.?conditions.orValue([]).filter(c, !(c.type in variables.ownTypes))
    - name: oldOthers
      expression: variables.old.status.?conditions.orValue([]).filter(c, !(c.type in variables.ownTypes))
  validations:
    - expression: object.metadata.name == variables.ownNode
      message: cgdoctor's publisher may write only the node that its pod runs on
      reason: Forbidden
    - expression: >-
        size(variables.newOthers) == size(variables.oldOthers) &&
        variables.oldOthers.all(c, c in variables.newOthers)
      message: cgdoctor's publisher may write only its own four conditions
      reason: Forbidden
    # A write to nodes/status can also change labels, addresses and capacity.
    - expression: >-
        ['metadata', 'status'].all(part,
          [variables.new[part], variables.old[part]].all(fields,
            fields.all(field,
              field in ['conditions', 'managedFields'] ||
              variables.new[part][?field] == variables.old[part][?field])))
      message: cgdoctor's publisher may change nothing of a node but conditions
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "cgdoctor.fullname" . }}-publisher-events
  labels:
    {{- include "cgdoctor.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [events]}
  matchConditions:
    - name: is-publisher
      expression: request.userInfo.username == '{{ $user }}'
  variables:
    - name: ownNode
      expression: {{ $ownNode }}
  validations:
    - expression: >-
        variables.ownNode != '' &&
        [dyn(object), dyn(oldObject)].all(event, event == null || (
          event.?reportingComponent.orValue('') == 'cgdoctor' &&
          event.source.?component.orValue('') == 'cgdoctor' &&
          event.source.?host.orValue('') == variables.ownNode &&
          (event.involvedObject.kind == 'Pod' ||
            (event.involvedObject.kind == 'Node' && event.involvedObject.name == variables.ownNode))))
      message: cgdoctor's publisher may write only its own Events, about pods and its own node
      reason: Forbidden
{{- range $resource := list "nodes" "events" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "cgdoctor.fullname" $ }}-publisher-{{ $resource }}
  labels:
    {{- include "cgdoctor.labels" $ | nindent 4 }}
spec:
  policyName: {{ include "cgdoctor.fullname" $ }}-publisher-{{ $resource }}
  validationActions: [Deny]
{{- end }}
{{- end }}
