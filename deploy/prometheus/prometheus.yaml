# Scrapes the DaemonSet's pods from inside the cluster. The rules expect the job
# "cgdoctor", with the node's name as the instance.
rule_files:
  - alerts.yaml
scrape_configs:
  - job_name: cgdoctor
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [cgdoctor]
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: cgdoctor;metrics
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
