apiVersion: v2
name: cgdoctor
description: Finds the cause of cgroup, swap and memory faults on Kubernetes nodes
type: application
# "helm package --version 1.2.3 --app-version v1.2.3" sets both for a release.
version: 0.0.0-dev
appVersion: latest
home: https://github.com/cgdoctor/cgdoctor
keywords: [cgroups, swap, oom, kubelet]
