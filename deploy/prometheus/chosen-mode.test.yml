# promtool test rules chosen-mode.test.yml. The cases of a 10 s feed. A value stands for a minute.
rule_files: [chosen-mode.yml]
evaluation_interval: 1m

tests:
  - name: the chosen mode fires through a rename, and clears
    interval: 1m
    input_series:
      - &tick
        series: 'modewatch_tick_length_seconds{job="modewatch",instance="a"}'
        values: 10x40
      - series: 'modewatch_mode{job="modewatch",instance="a",level="network",scope="network",mode="M3"}'
        values: 1x29 stale
      - series: 'modewatch_mode_name_info{job="modewatch",instance="a",level="network",mode="M3",name="Heavy around J3_4"}'
        values: 1x14 stale
      - series: 'modewatch_mode_name_info{job="modewatch",instance="a",level="network",mode="M3",name="Gridlock"}'
        values: _x15 1x20
    alert_rule_test:
      - {eval_time: 19m, alertname: ModeLasting}
      - eval_time: 21m
        alertname: ModeLasting
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, mode: M3, severity: page}
            exp_annotations:
              summary: Gridlock has lasted 20 minutes.
      - {eval_time: 31m, alertname: ModeLasting}

  - name: another mode is quiet
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_mode{job="modewatch",instance="a",level="network",scope="network",mode="M1"}'
        values: 1x40
    alert_rule_test:
      - {eval_time: 35m, alertname: ModeLasting}
