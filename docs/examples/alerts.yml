# Alerts on the metrics of GPUTIME_PROMETHEUS. Add this file to rule_files in prometheus.yml.
groups:
  - name: gputime
    rules:
      # A file outlives a crash, an exec and most signals, so the alerts ask if it is still written.
      - record: process:gputime_alive
        expr: gputime_expiry_timestamp_seconds >= time()

      # Where there is no busy time, as after many lost launches, the kernels' time stands in.
      - record: device:gputime_busy:ratio_rate5m
        expr: |
          (
            rate(gputime_device_busy_seconds_total[5m])
              or ignoring (device)
            (rate(gputime_gpu_seconds_total[5m]) and gputime_launches_total > 0)
          )
            / ignoring (device) group_left ()
          (rate(gputime_recorded_seconds_total[5m]) > 0)
            and on (instance, process) process:gputime_alive

      - record: process:gputime_collective:ratio_rate5m
        expr: |
          rate(gputime_collective_seconds_total{rank!=""}[5m])
            /
          (rate(gputime_recorded_seconds_total[5m]) > 0)
            and on (instance, process) process:gputime_alive

      - alert: GpuStarved
        expr: |
          device:gputime_busy:ratio_rate5m < 0.5
            unless on (instance, process) gputime_stuck == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.command }} keeps {{ with $labels.device }}GPU {{ . }}{{ else }}its GPU{{ end }}
            busy for only {{ $value | humanizePercentage }} of the time

      # Ranks that exchange gradients all have the same step time. The slow one is the one that
      # doesn't wait in collectives while the others do.
      - alert: GpuStraggler
        expr: |
          quantile by (run, command) (0.5, process:gputime_collective:ratio_rate5m)
            - on (run, command) group_right ()
          process:gputime_collective:ratio_rate5m > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            The other ranks of {{ $labels.command }} wait for rank {{ $labels.rank }} for
            {{ $value | humanizePercentage }} of the time

      - alert: GpuHang
        expr: gputime_stuck == 1 and on (instance, process) process:gputime_alive
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.command }} has GPU work that does not finish"

      # This one needs no GPUTIME_HANG, and also finds a hang on the CPU's side.
      - alert: GpuStepsStopped
        expr: |
          gputime_steps_total > 0
            and increase(gputime_steps_total[5m]) == 0
            and increase(gputime_recorded_seconds_total[5m]) > 0
            and on (instance, process) process:gputime_alive
        for: 25m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.command }} has finished no step for 30 minutes"
