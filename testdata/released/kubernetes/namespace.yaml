apiVersion: v1
kind: Namespace
metadata:
  name: cgdoctor
  labels:
    # No lower level admits hostPID or a hostPath volume.
    pod-security.kubernetes.io/enforce: privileged
