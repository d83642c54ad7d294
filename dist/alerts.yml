# Alerts on the metrics of cpuwhy-metrics(1). The thresholds are starting points.
groups:
  - name: cpuwhy
    rules:
      - alert: CpuwhyStale
        expr: time() - cpuwhy_last_update_timestamp_seconds > 3 * cpuwhy_write_interval_seconds + 60
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: cpuwhy's metrics on {{ $labels.instance }} are stale
          description: It has stopped, or cannot write. See `journalctl -u cpuwhy`.

      - alert: CpuwhyMissing
        expr: |
          up == 1
            and on (job, instance) present_over_time(cpuwhy_info[1d])
            unless on (job, instance) cpuwhy_info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: cpuwhy's metrics on {{ $labels.instance }} have gone
          description: node_exporter is up, and finds no file. See `systemctl status cpuwhy`.

      # Unknown time alone may be an offline CPU, and a few lost events hide next to nothing.
      - alert: CpuwhyLosingEvents
        expr: |
          sum without (cpu, state) (rate(cpuwhy_cpu_seconds_total{state="unknown"}[5m]))
            / sum without (cpu, state) (rate(cpuwhy_cpu_seconds_total[5m])) > 0.01
            and rate(cpuwhy_lost_events_total[5m]) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: cpuwhy misses {{ $value | humanizePercentage }} of {{ $labels.instance }}
          description: It loses events. Give it a larger --buffer.

      # A stale file would keep its last findings for ever.
      - alert: CpuwhyFinding
        expr: |
          sum without (severity) (avg_over_time(cpuwhy_finding_active{severity!="info"}[5m])) > 0.5
            and ignoring (finding) rate(cpuwhy_traced_seconds_total[5m]) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: cpuwhy keeps finding {{ $labels.finding }} on {{ $labels.instance }}
          description: Run `cpuwhy explain` there for the evidence.

      # The second test leaves out a cgroup that hardly ever runs.
      - alert: CpuwhyCgroupThrottled
        expr: |
          sum without (state) (rate(cpuwhy_cgroup_seconds_total{state="throttled"}[5m]))
            / sum without (state)
              (rate(cpuwhy_cgroup_seconds_total{state=~"running|interrupted|throttled"}[5m])) > 0.25
            and ignoring (state) rate(cpuwhy_cgroup_seconds_total{state="throttled"}[5m]) > 0.01
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.cgroup }} on {{ $labels.instance }} is throttled
            {{ $value | humanizePercentage }} of the time
          description: Raise its CPU quota, or that of a cgroup above it.

      # The histogram includes throttling, which has its own alert.
      - alert: CpuwhyLongRunQueueWaits
        expr: |
          histogram_quantile(0.99, rate(cpuwhy_runqueue_wait_seconds_bucket[5m])) > 0.03
            unless ignoring (state) (
              rate(cpuwhy_thread_seconds_total{state="throttled"}[5m])
                > ignoring (state) rate(cpuwhy_thread_seconds_total{state="queued"}[5m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Threads on {{ $labels.instance }} wait long for a CPU
          description: 1% of the waits exceed 30 ms. Run `cpuwhy threads --blame` there.
