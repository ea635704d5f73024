# For `promtool test rules`. A live process's expiry stays 90 s ahead of the clock.
rule_files: [../../docs/examples/alerts.yml]
evaluation_interval: 1m
tests:
  - name: starved, but not busy, killed, paused or stuck processes, or those without a GPU
    interval: 1m
    input_series:
      - {series: 'gputime_expiry_timestamp_seconds{command="a",process="starved"}', values: 90+60x30}
      - {series: 'gputime_recorded_seconds_total{command="a",process="starved"}', values: 0+60x30}
      - {series: 'gputime_device_busy_seconds_total{command="a",process="starved",device="0"}', values: 0+15x30}
      - {series: 'gputime_device_busy_seconds_total{command="a",process="starved",device="1"}', values: 0+55x30}
      - {series: 'gputime_expiry_timestamp_seconds{command="a",process="killed"}', values: 90+60x16 1050x14}
      - {series: 'gputime_recorded_seconds_total{command="a",process="killed"}', values: 0+60x16 960x14}
      - {series: 'gputime_device_busy_seconds_total{command="a",process="killed",device="0"}', values: 0+15x16 240x14}
      - {series: 'gputime_expiry_timestamp_seconds{command="a",process="paused"}', values: 90+60x30}
      - {series: 'gputime_recorded_seconds_total{command="a",process="paused"}', values: 5x30}
      - {series: 'gputime_device_busy_seconds_total{command="a",process="paused",device="0"}', values: 1x30}
      - {series: 'gputime_expiry_timestamp_seconds{command="a",process="stuck"}', values: 90+60x30}
      - {series: 'gputime_recorded_seconds_total{command="a",process="stuck"}', values: 0+60x30}
      - {series: 'gputime_device_busy_seconds_total{command="a",process="stuck",device="0"}', values: 1x30}
      - {series: 'gputime_stuck{command="a",process="stuck"}', values: 1x30}
      - {series: 'gputime_launches_total{command="a",process="starved"}', values: 1+9x30}
      - {series: 'gputime_gpu_seconds_total{command="a",process="starved"}', values: 0+20x30}
      - {series: 'gputime_expiry_timestamp_seconds{command="a",process="budget"}', values: 90+60x30}
      - {series: 'gputime_recorded_seconds_total{command="a",process="budget"}', values: 0+60x30}
      - {series: 'gputime_launches_total{command="a",process="budget"}', values: 1+9x30}
      - {series: 'gputime_gpu_seconds_total{command="a",process="budget"}', values: 0+6x30}
      - {series: 'gputime_expiry_timestamp_seconds{command="a",process="loader"}', values: 90+60x30}
      - {series: 'gputime_recorded_seconds_total{command="a",process="loader"}', values: 0+60x30}
      - {series: 'gputime_launches_total{command="a",process="loader"}', values: 0x30}
      - {series: 'gputime_gpu_seconds_total{command="a",process="loader"}', values: 0x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: GpuStarved, exp_alerts: []}
      - eval_time: 19m
        alertname: GpuStarved
        exp_alerts:
          - exp_labels: {command: a, process: starved, device: "0", severity: warning}
            exp_annotations: {summary: a keeps GPU 0 busy for only 25% of the time}
          - exp_labels: {command: a, process: budget, severity: warning}
            exp_annotations: {summary: a keeps its GPU busy for only 10% of the time}

  - name: the straggler is the rank that the others wait for, within its own run
    interval: 1m
    input_series:
      - {series: 'gputime_expiry_timestamp_seconds{command="a",run="7",rank="0",process="p0"}', values: 90+60x30}
      - {series: 'gputime_expiry_timestamp_seconds{command="a",run="7",rank="1",process="p1"}', values: 90+60x30}
      - {series: 'gputime_expiry_timestamp_seconds{command="a",run="7",rank="2",process="p2"}', values: 90+60x30}
      - {series: 'gputime_expiry_timestamp_seconds{command="a",run="8",rank="0",process="q0"}', values: 90+60x30}
      - {series: 'gputime_expiry_timestamp_seconds{command="a",run="8",rank="1",process="q1"}', values: 90+60x30}
      - {series: 'gputime_recorded_seconds_total{command="a",run="7",rank="0",process="p0"}', values: 0+60x30}
      - {series: 'gputime_recorded_seconds_total{command="a",run="7",rank="1",process="p1"}', values: 0+60x30}
      - {series: 'gputime_recorded_seconds_total{command="a",run="7",rank="2",process="p2"}', values: 0+60x30}
      - {series: 'gputime_recorded_seconds_total{command="a",run="8",rank="0",process="q0"}', values: 0+60x30}
      - {series: 'gputime_recorded_seconds_total{command="a",run="8",rank="1",process="q1"}', values: 0+60x30}
      - {series: 'gputime_collective_seconds_total{command="a",run="7",rank="0",process="p0"}', values: 0+21x30}
      - {series: 'gputime_collective_seconds_total{command="a",run="7",rank="1",process="p1"}', values: 0+3x30}
      - {series: 'gputime_collective_seconds_total{command="a",run="7",rank="2",process="p2"}', values: 0+22x30}
      - {series: 'gputime_collective_seconds_total{command="a",run="8",rank="0",process="q0"}', values: 0+3x30}
      - {series: 'gputime_collective_seconds_total{command="a",run="8",rank="1",process="q1"}', values: 0+4x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: GpuStraggler
        exp_alerts:
          - exp_labels: {command: a, run: "7", rank: "1", process: p1, severity: warning}
            exp_annotations: {summary: The other ranks of a wait for rank 1 for 30% of the time}

  - name: a hang fires until the process is killed
    interval: 1m
    input_series:
      - {series: 'gputime_expiry_timestamp_seconds{command="a",process="p"}', values: 90+60x10 690x20}
      - {series: 'gputime_stuck{command="a",process="p"}', values: 0x4 1x25}
    alert_rule_test:
      - {eval_time: 4m, alertname: GpuHang, exp_alerts: []}
      - eval_time: 6m
        alertname: GpuHang
        exp_alerts:
          - exp_labels: {command: a, process: p, severity: critical}
            exp_annotations: {summary: a has GPU work that does not finish}
      - {eval_time: 13m, alertname: GpuHang, exp_alerts: []}

  - name: steps that stop, but not a program without steps
    interval: 1m
    input_series:
      - {series: 'gputime_expiry_timestamp_seconds{command="a",process="p"}', values: 90+60x60}
      - {series: 'gputime_recorded_seconds_total{command="a",process="p"}', values: 0+60x60}
      - {series: 'gputime_steps_total{command="a",process="p"}', values: 0+10x10 100x50}
      - {series: 'gputime_expiry_timestamp_seconds{command="a",process="q"}', values: 90+60x60}
      - {series: 'gputime_recorded_seconds_total{command="a",process="q"}', values: 0+60x60}
      - {series: 'gputime_steps_total{command="a",process="q"}', values: 0x60}
    alert_rule_test:
      - {eval_time: 35m, alertname: GpuStepsStopped, exp_alerts: []}
      - eval_time: 42m
        alertname: GpuStepsStopped
        exp_alerts:
          - exp_labels: {command: a, process: p, severity: warning}
            exp_annotations: {summary: a has finished no step for 30 minutes}
