apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: cgdoctor
resources:
  - namespace.yaml
  - quota.yaml
  - daemonset.yaml
