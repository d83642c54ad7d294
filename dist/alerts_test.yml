# For `promtool test rules`. Each alert fires for the host `bad`, and not for its near twins.
rule_files:
  - alerts.yml

tests:
  - name: a file that is no longer written
    interval: 1m
    input_series:
      - {series: 'cpuwhy_last_update_timestamp_seconds{instance="bad"}', values: 0+60x4 240x16}
      - {series: 'cpuwhy_write_interval_seconds{instance="bad"}', values: 15x20}
      - {series: 'cpuwhy_last_update_timestamp_seconds{instance="fresh"}', values: 0+60x20}
      - {series: 'cpuwhy_write_interval_seconds{instance="fresh"}', values: 15x20}
      - {series: 'cpuwhy_last_update_timestamp_seconds{instance="seldom"}', values: 0x20}
      - {series: 'cpuwhy_write_interval_seconds{instance="seldom"}', values: 600x20}
    alert_rule_test:
      - {eval_time: 7m, alertname: CpuwhyStale}
      - eval_time: 9m
        alertname: CpuwhyStale
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: cpuwhy's metrics on bad are stale
              description: It has stopped, or cannot write. See `journalctl -u cpuwhy`.

  - name: a file that has gone
    interval: 1m
    input_series:
      - {series: 'up{instance="bad"}', values: 1x30}
      - {series: 'cpuwhy_info{instance="bad"}', values: 1x5 stale}
      - {series: 'up{instance="down"}', values: 1x5 0x25}
      - {series: 'cpuwhy_info{instance="down"}', values: 1x5 stale}
      - {series: 'up{instance="upgraded"}', values: 1x30}
      - {series: 'cpuwhy_info{instance="upgraded",version="1"}', values: 1x5 stale}
      - {series: 'cpuwhy_info{instance="upgraded",version="2"}', values: _x6 1x25}
      - {series: 'up{instance="never"}', values: 1x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: CpuwhyMissing
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: cpuwhy's metrics on bad have gone
              description: node_exporter is up, and finds no file. See `systemctl status cpuwhy`.

  - name: losses that hide time
    interval: 1m
    input_series:
      - {series: 'cpuwhy_cpu_seconds_total{instance="bad",state="unknown"}', values: 0+6x20}
      - {series: 'cpuwhy_cpu_seconds_total{instance="bad",state="task"}', values: 0+54x20}
      - {series: 'cpuwhy_lost_events_total{instance="bad"}', values: 0+1000x20}
      - {series: 'cpuwhy_cpu_seconds_total{instance="offline",state="unknown"}', values: 0+60x20}
      - {series: 'cpuwhy_lost_events_total{instance="offline"}', values: 0x20}
      - {series: 'cpuwhy_cpu_seconds_total{instance="few",state="unknown"}', values: 0+0.1x20}
      - {series: 'cpuwhy_cpu_seconds_total{instance="few",state="task"}', values: 0+59.9x20}
      - {series: 'cpuwhy_lost_events_total{instance="few"}', values: 0+10x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: CpuwhyLosingEvents
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: cpuwhy misses 10% of bad
              description: It loses events. Give it a larger --buffer.

  - name: a finding that lasts, whatever its severity
    interval: 1m
    input_series:
      - series: cpuwhy_finding_active{instance="bad",finding="steal",severity="warning"}
        values: 1x9 0x20
      - series: cpuwhy_finding_active{instance="bad",finding="steal",severity="critical"}
        values: 0x9 1x20
      - series: cpuwhy_finding_active{instance="bad",finding="preempted",severity="info"}
        values: 1x30
      - series: cpuwhy_finding_active{instance="bad",finding="io-wait",severity="warning"}
        values: 0x14 1x3 0x12
      - {series: 'cpuwhy_traced_seconds_total{instance="bad"}', values: 0+60x30}
      - series: cpuwhy_finding_active{instance="stale",finding="steal",severity="warning"}
        values: 1x30
      - {series: 'cpuwhy_traced_seconds_total{instance="stale"}', values: 60x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: CpuwhyFinding
        exp_alerts:
          - exp_labels: {instance: bad, finding: steal, severity: warning}
            exp_annotations:
              summary: cpuwhy keeps finding steal on bad
              description: Run `cpuwhy explain` there for the evidence.

  - name: a quota that bites
    interval: 1m
    input_series:
      - series: cpuwhy_cgroup_seconds_total{instance="bad",cgroup="/a",state="throttled"}
        values: 0+24x20
      - series: cpuwhy_cgroup_seconds_total{instance="bad",cgroup="/a",state="running"}
        values: 0+36x20
      - series: cpuwhy_cgroup_seconds_total{instance="bad",cgroup="/a",state="blocked"}
        values: 0+600x20
      - series: cpuwhy_cgroup_seconds_total{instance="mild",cgroup="/a",state="throttled"}
        values: 0+6x20
      - series: cpuwhy_cgroup_seconds_total{instance="mild",cgroup="/a",state="running"}
        values: 0+54x20
      - series: cpuwhy_cgroup_seconds_total{instance="tiny",cgroup="/a",state="throttled"}
        values: 0+0.1x20
      - series: cpuwhy_cgroup_seconds_total{instance="tiny",cgroup="/a",state="running"}
        values: 0+0.1x20
    alert_rule_test:
      - eval_time: 20m
        alertname: CpuwhyCgroupThrottled
        exp_alerts:
          - exp_labels: {instance: bad, cgroup: /a, severity: warning}
            exp_annotations:
              summary: /a on bad is throttled 40% of the time
              description: Raise its CPU quota, or that of a cgroup above it.

  - name: long waits that no quota explains
    interval: 1m
    input_series:
      - {series: 'cpuwhy_runqueue_wait_seconds_bucket{instance="bad",le="0.03"}', values: 0+950x20}
      - {series: 'cpuwhy_runqueue_wait_seconds_bucket{instance="bad",le="0.1"}', values: 0+1000x20}
      - {series: 'cpuwhy_runqueue_wait_seconds_bucket{instance="bad",le="+Inf"}', values: 0+1000x20}
      - {series: 'cpuwhy_thread_seconds_total{instance="bad",state="queued"}', values: 0+5x20}
      - {series: 'cpuwhy_thread_seconds_total{instance="bad",state="throttled"}', values: 0+1x20}
      - {series: 'cpuwhy_runqueue_wait_seconds_bucket{instance="few",le="0.03"}', values: 0+995x20}
      - {series: 'cpuwhy_runqueue_wait_seconds_bucket{instance="few",le="0.1"}', values: 0+1000x20}
      - {series: 'cpuwhy_runqueue_wait_seconds_bucket{instance="few",le="+Inf"}', values: 0+1000x20}
      - {series: 'cpuwhy_runqueue_wait_seconds_bucket{instance="quota",le="0.03"}', values: 0+5x20}
      - {series: 'cpuwhy_runqueue_wait_seconds_bucket{instance="quota",le="0.1"}', values: 0+99x20}
      - {series: 'cpuwhy_runqueue_wait_seconds_bucket{instance="quota",le="+Inf"}', values: 0+99x20}
      - {series: 'cpuwhy_thread_seconds_total{instance="quota",state="queued"}', values: 0+1x20}
      - {series: 'cpuwhy_thread_seconds_total{instance="quota",state="throttled"}', values: 0+5x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: CpuwhyLongRunQueueWaits
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations:
              summary: Threads on bad wait long for a CPU
              description: 1% of the waits exceed 30 ms. Run `cpuwhy threads --blame` there.
