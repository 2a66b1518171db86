rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: a healthy node, with ignored and informative findings, is silent
    interval: 1m
    input_series:
      - {series: 'up{job="cgdoctor", instance="a"}', values: 1x60}
      - {series: 'cgdoctor_verdict{instance="a", verdict="healthy"}', values: 1x60}
      - {series: 'cgdoctor_verdict{instance="a", verdict="unknown"}', values: 0x60}
      - {series: 'cgdoctor_source_up{instance="a", source="ebpf"}', values: 1x60}
      - {series: 'cgdoctor_ebpf_dropped_events_total{instance="a"}', values: 7x60}
      - {series: 'cgdoctor_finding{instance="a", id="driver-mismatch", subject="node", severity="critical", ignored="true"}', values: 1x60}
      - {series: 'cgdoctor_finding{instance="a", id="pod-can-swap", subject="jobs/x", severity="warning", ignored="true"}', values: 1x60}
      - {series: 'cgdoctor_finding{instance="a", id="pod-swapping", subject="jobs/x", severity="warning", ignored="true"}', values: 1x60}
      - {series: 'cgdoctor_finding{instance="a", id="pod-swapping", subject="jobs/y", severity="info", ignored="false"}', values: 1x60}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 60m, exp_samples: []}

  - name: a critical finding fires after its wait, and ends with its series
    interval: 1m
    input_series:
      - {series: 'cgdoctor_finding{instance="a", id="driver-mismatch", subject="node", severity="critical", ignored="false"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: CgdoctorNodeBroken, eval_time: 1m}
      - alertname: CgdoctorNodeBroken
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: a, id: driver-mismatch, subject: node, severity: critical, ignored: "false"}
            exp_annotations:
              summary: "a: driver-mismatch (node)"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#driver-mismatch
              description: Run "kubectl cgdoctor status", or "cgdoctor status" on the node, for the cause and the fix.
      - {alertname: CgdoctorNodeBroken, eval_time: 5m}

  - name: an alert has its own finding's summary, and a new summary does not restart its wait
    interval: 1m
    input_series:
      - {series: 'cgdoctor_finding{instance="a", id="cgroup-leak", subject="C:\\\"x\"", severity="warning", ignored="false"}', values: 1x20}
      - {series: 'cgdoctor_finding_info{instance="a", id="cgroup-leak", subject="C:\\\"x\"", summary="900 leaked"}', values: 1x9 stale}
      - {series: 'cgdoctor_finding_info{instance="a", id="cgroup-leak", subject="C:\\\"x\"", summary="950 leaked"}', values: _x10 1x10}
      - {series: 'cgdoctor_finding_info{instance="a", id="cgroup-leak", subject="other", summary="of another subject"}', values: 1x20}
      - {series: 'cgdoctor_finding_info{instance="0", id="cgroup-leak", subject="C:\\\"x\"", summary="of another node"}', values: 1x20}
    alert_rule_test:
      - alertname: CgdoctorNodeAtRisk
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: a, id: cgroup-leak, subject: 'C:\"x"', severity: warning, ignored: "false"}
            exp_annotations:
              summary: "a: 950 leaked"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#cgroup-leak
              description: Run "kubectl cgdoctor status", or "cgdoctor status" on the node, before anything there restarts.

  - name: a stopped kubelet and a stopped runtime each fire one alert
    interval: 1m
    input_series:
      - {series: 'cgdoctor_finding{instance="a", id="kubelet-not-running", subject="node", severity="warning", ignored="false"}', values: 1x20}
      - {series: 'cgdoctor_finding{instance="b", id="runtime-not-running", subject="node", severity="critical", ignored="false"}', values: 1x20}
    alert_rule_test:
      - {alertname: CgdoctorProgramDown, eval_time: 4m}
      - {alertname: CgdoctorNodeAtRisk, eval_time: 20m}
      - alertname: CgdoctorProgramDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {instance: a, id: kubelet-not-running, subject: node, severity: warning, ignored: "false"}
            exp_annotations:
              summary: "a: kubelet-not-running (node)"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#kubelet-not-running
              description: The node is NotReady. Run "cgdoctor status" on it.
      - alertname: CgdoctorNodeBroken
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: b, id: runtime-not-running, subject: node, severity: critical, ignored: "false"}
            exp_annotations:
              summary: "b: runtime-not-running (node)"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#runtime-not-running
              description: Run "kubectl cgdoctor status", or "cgdoctor status" on the node, for the cause and the fix.

  - name: a limit that was hit fires while its finding lasts
    interval: 1m
    input_series:
      - {series: 'cgdoctor_finding{instance="a", id="limit-hit", subject="/system.slice", severity="warning", ignored="false"}', values: 1x9 stale}
    alert_rule_test:
      - alertname: CgdoctorLimitHit
        eval_time: 1m
        exp_alerts:
          - exp_labels: {instance: a, id: limit-hit, subject: /system.slice, severity: warning, ignored: "false"}
            exp_annotations:
              summary: "a: limit-hit (/system.slice)"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#limit-hit
              description: Run "kubectl cgdoctor status", or "cgdoctor status" on the node, to see where the limit is set.

  - name: a swapping pod fires at once and only once, and other warnings wait
    interval: 1m
    input_series:
      - {series: 'cgdoctor_finding{instance="a", id="pod-swapping", subject="shop/web", severity="warning", ignored="false"}', values: 1x20}
      - {series: 'cgdoctor_finding{instance="b", id="swap-returns-at-boot", subject="node", severity="warning", ignored="false"}', values: 1x20}
    alert_rule_test:
      - alertname: CgdoctorPodSwapping
        eval_time: 0m
        exp_alerts:
          - exp_labels: {instance: a, id: pod-swapping, subject: shop/web, severity: warning, ignored: "false"}
            exp_annotations:
              summary: "a: pod-swapping (shop/web)"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#pod-swapping
              description: Run "cgdoctor swap" on the node for the amounts and the limits.
      - {alertname: CgdoctorNodeAtRisk, eval_time: 14m}
      - alertname: CgdoctorNodeAtRisk
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: b, id: swap-returns-at-boot, subject: node, severity: warning, ignored: "false"}
            exp_annotations:
              summary: "b: swap-returns-at-boot (node)"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#swap-returns-at-boot
              description: Run "kubectl cgdoctor status", or "cgdoctor status" on the node, before anything there restarts.

  - name: a daemon that is down, blind or degraded does not pass for a healthy node
    interval: 1m
    input_series:
      - {series: 'up{job="cgdoctor", instance="a"}', values: 0x30}
      - {series: 'up{job="cgdoctor", instance="restarted"}', values: 1x7 0 0 1x20}
      - {series: 'up{job="other", instance="a"}', values: 0x30}
      - {series: 'cgdoctor_verdict{instance="b", verdict="unknown"}', values: 1x30}
      - {series: 'cgdoctor_source_up{instance="c", source="ebpf"}', values: 0x30}
    alert_rule_test:
      - alertname: CgdoctorDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: cgdoctor, instance: a, severity: warning}
            exp_annotations:
              summary: "a: cgdoctor does not answer"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/clusters.md
              description: A driver mismatch can keep its own pod from starting. Run "cgdoctor check" on the node.
      - {alertname: CgdoctorNoVerdict, eval_time: 29m}
      - alertname: CgdoctorNoVerdict
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: b, verdict: unknown, severity: warning}
            exp_annotations:
              summary: "b: cgdoctor cannot judge the node"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/symptoms.md
              description: Run "kubectl cgdoctor status", or "cgdoctor status" on the node, to see what it could not read.
      - alertname: CgdoctorSourceDown
        eval_time: 30m
        exp_alerts:
          - exp_labels: {instance: c, source: ebpf, severity: info}
            exp_annotations:
              summary: "c: cgdoctor works without its source ebpf"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/daemon.md
              description: Findings may come later. "cgdoctor status" on the node says why, and names the fallback.

  - name: a job under another name is noticed
    interval: 1m
    input_series:
      - {series: 'up{job="monitoring/cgdoctor", instance="a"}', values: 1x10}
    alert_rule_test:
      - alertname: CgdoctorAbsent
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: cgdoctor, severity: warning}
            exp_annotations:
              summary: no node is scraped as the job "cgdoctor"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/clusters.md
              description: Check the scrape config and its job name.

  - name: steady loss of events fires, and one burst does not
    interval: 1m
    input_series:
      - {series: 'cgdoctor_ebpf_dropped_events_total{instance="steady"}', values: 0+10x20}
      - {series: 'cgdoctor_ebpf_dropped_events_total{instance="burst"}', values: 0x17 5000x2}
    alert_rule_test:
      - alertname: CgdoctorDroppingEvents
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: steady, severity: info}
            exp_annotations:
              summary: "steady: cgdoctor keeps losing kernel events"
              runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/daemon.md
              description: Each loss costs a rescan. Raise --ring-buffer-bytes.

  - name: full or busy swap fires, and swap that is off or at rest does not
    interval: 1m
    input_series:
      - {series: 'cgdoctor_swap_size_bytes{instance="a"}', values: 100x30}
      - {series: 'cgdoctor_swap_used_bytes{instance="a"}', values: 95x30}
      - {series: 'cgdoctor_swap_in_bytes_total{instance="a"}', values: 0+600000000x30}
      - {series: 'cgdoctor_swap_size_bytes{instance="b"}', values: 0x30}
      - {series: 'cgdoctor_swap_used_bytes{instance="b"}', values: 0x30}
      - {series: 'cgdoctor_swap_in_bytes_total{instance="b"}', values: 900000000x30}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing", alertname=~".*Swap.*"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="CgdoctorSwapNearlyFull", instance="a"}', value: 1}
          - {labels: '{alertname="CgdoctorSwappingIn", instance="a"}', value: 1}

  - name: a first kill from outside fires, a single one at a limit does not, and all end after ten minutes
    interval: 1m
    input_series:
      - {series: 'cgdoctor_kills_total{cause="machine", pod="web"}', values: 1x20}
      - {series: 'cgdoctor_last_kill_timestamp_seconds{cause="machine", pod="web"}', values: 0x20}
      - {series: 'cgdoctor_kills_total{cause="limit", pod="once"}', values: 1x20}
      - {series: 'cgdoctor_last_kill_timestamp_seconds{cause="limit", pod="once"}', values: 0x20}
      - {series: 'cgdoctor_kills_total{cause="limit", pod="loop"}', values: 3x20}
      - {series: 'cgdoctor_last_kill_timestamp_seconds{cause="limit", pod="loop"}', values: 0x20}
      - {series: 'cgdoctor_finding{id="memory-exhausted", severity="warning", ignored="false"}', values: 1x3}
    promql_expr_test:
      - expr: count by (alertname, pod) (ALERTS{alertstate="firing", alertname=~".*(Killed|Exhausted).*"})
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="CgdoctorKilledFromOutside", pod="web"}', value: 1}
          - {labels: '{alertname="CgdoctorKilledRepeatedly", pod="loop"}', value: 1}
          - {labels: '{alertname="CgdoctorNodeExhausted"}', value: 1}
      - expr: count(ALERTS{alertname=~".*Killed.*"})
        eval_time: 12m
        exp_samples: []
