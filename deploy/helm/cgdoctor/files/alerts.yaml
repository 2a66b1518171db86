groups:
  - name: cgdoctor-findings
    rules:
      # The waits let a planned change pass through its half-done states.
      - alert: CgdoctorNodeBroken
        expr: cgdoctor_finding{severity="critical", ignored="false"}
        for: 2m
        labels:
          severity: critical
        annotations:
          # The summary is looked up, not joined: as a label, each new figure in it would restart the alert.
          summary: &summary >-
            {{ $labels.instance }}:
            {{ with printf "cgdoctor_finding_info{instance=%q,id=%q,subject=%q}" $labels.instance $labels.id $labels.subject | query -}}
            {{ . | first | label "summary" }}
            {{- else -}}
            {{ $labels.id }} ({{ $labels.subject }})
            {{- end }}
          runbook_url: &page "https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#{{ $labels.id }}"
          description: Run "kubectl cgdoctor status", or "cgdoctor status" on the node, for the cause and the fix.

      # A runtime that is down under a running kubelet is critical, and fires the rule above.
      - alert: CgdoctorProgramDown
        expr: cgdoctor_finding{severity="warning", ignored="false", id=~"kubelet-not-running|runtime-not-running"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: *summary
          runbook_url: *page
          description: The node is NotReady. Run "cgdoctor status" on it.

      - alert: CgdoctorNodeAtRisk
        expr: cgdoctor_finding{severity="warning", ignored="false", id!~"pod-swapping|limit-hit|memory-exhausted|pids-exhausted|eviction-premature|kubelet-not-running|runtime-not-running"}
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: *summary
          runbook_url: *page
          description: Run "kubectl cgdoctor status", or "cgdoctor status" on the node, before anything there restarts.

      # No wait: the kernel saw the pages go out, and the pod may not last.
      - alert: CgdoctorPodSwapping
        expr: cgdoctor_finding{severity="warning", ignored="false", id="pod-swapping"}
        labels:
          severity: warning
        annotations:
          summary: *summary
          runbook_url: *page
          description: Run "cgdoctor swap" on the node for the amounts and the limits.

      # No wait: it has happened already, and the finding lasts only ten minutes.
      - alert: CgdoctorLimitHit
        expr: cgdoctor_finding{severity="warning", ignored="false", id="limit-hit"}
        labels:
          severity: warning
        annotations:
          summary: *summary
          runbook_url: *page
          description: Run "kubectl cgdoctor status", or "cgdoctor status" on the node, to see where the limit is set.

      # No wait: the node may soon be unable to answer a scrape.
      - alert: CgdoctorNodeExhausted
        expr: cgdoctor_finding{severity="warning", ignored="false", id=~"memory-exhausted|pids-exhausted|eviction-premature"}
        labels:
          severity: warning
        annotations:
          summary: *summary
          runbook_url: *page
          description: Run "cgdoctor top" and "cgdoctor why" on the node.

  - name: cgdoctor-kills
    rules:
      # A pod's series starts at 1, so increase() would miss its first kill.
      - alert: CgdoctorKilledFromOutside
        expr: time() - cgdoctor_last_kill_timestamp_seconds{cause!="limit"} < 600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.pod }}{{ $labels.unit }} was killed ({{ $labels.cause }})"
          runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/symptoms.md
          description: Run "kubectl cgdoctor why" for the pod, or "cgdoctor why" on the node, for the cause.

      - alert: CgdoctorKilledRepeatedly
        expr: cgdoctor_kills_total{cause="limit"} >= 3 and time() - cgdoctor_last_kill_timestamp_seconds < 600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: {{ $labels.pod }}{{ $labels.unit }} keeps being OOM-killed at a limit"
          runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#limit-hit
          description: Run "kubectl cgdoctor why" for the pod, or "cgdoctor why" on the node, to see whose limit it is.

  - name: cgdoctor-swap
    rules:
      - alert: CgdoctorSwapNearlyFull
        expr: cgdoctor_swap_used_bytes / cgdoctor_swap_size_bytes > 0.9
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: swap is nearly full"
          runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#memory-exhausted
          description: The next shortage of memory ends in a kill. Run "cgdoctor swap" on the node.

      # Pages that go out and stay there do no harm.
      - alert: CgdoctorSwappingIn
        expr: rate(cgdoctor_swap_in_bytes_total[5m]) > 4 * 1024 * 1024
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: the node keeps reading from swap"
          runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/findings.md#swap-thrashing
          description: Run "cgdoctor swap --watch" on the node to see who waits for it.

  # Silence from the rules above means nothing while one of these fires.
  - name: cgdoctor-health
    rules:
      - alert: CgdoctorDown
        expr: up{job="cgdoctor"} == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: cgdoctor does not answer"
          runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/clusters.md
          description: A driver mismatch can keep its own pod from starting. Run "cgdoctor check" on the node.

      - alert: CgdoctorAbsent
        expr: absent(up{job="cgdoctor"})
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: no node is scraped as the job "cgdoctor"
          runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/clusters.md
          description: Check the scrape config and its job name.

      - alert: CgdoctorNoVerdict
        expr: cgdoctor_verdict{verdict="unknown"} == 1
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }}: cgdoctor cannot judge the node"
          runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/symptoms.md
          description: Run "kubectl cgdoctor status", or "cgdoctor status" on the node, to see what it could not read.

      - alert: CgdoctorSourceDown
        expr: cgdoctor_source_up == 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }}: cgdoctor works without its source {{ $labels.source }}"
          runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/daemon.md
          description: Findings may come later. "cgdoctor status" on the node says why, and names the fallback.

      # A single burst is made good by a rescan.
      - alert: CgdoctorDroppingEvents
        expr: rate(cgdoctor_ebpf_dropped_events_total[5m]) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }}: cgdoctor keeps losing kernel events"
          runbook_url: https://github.com/cgdoctor/cgdoctor/blob/main/docs/daemon.md
          description: Each loss costs a rescan. Raise --ring-buffer-bytes.
