# promtool test rules slow-feeds.test.yml. The cases of an hourly feed, whose state changes on the
# hour, and one of a feed of 15 minutes. A value stands for a minute.
rule_files: [alerts.yml, chosen-mode.yml]
evaluation_interval: 1m

tests:
  - name: outages between two readings page as soon as on a fast feed, and one at a time
    interval: 1m
    input_series:
      - &tick
        series: 'modewatch_tick_length_seconds{job="modewatch",instance="a"}'
        values: 3600x1440
      - series: 'up{job="modewatch",instance="a"}'
        values: 1x9 0x4 1x45
      - series: 'modewatch_kafka_up{job="modewatch",instance="a"}'
        values: 1x9 stale _x4 1x4 0x9 1x30
      - series: 'modewatch_kafka_unattended_partitions{job="modewatch",instance="a"}'
        values: 0x9 stale _x4 0x4 12x19 0x20
      - series: 'modewatch_feed_silent{job="modewatch",instance="a"}'
        values: 0x9 stale _x4 0x45
    alert_rule_test:
      - {eval_time: 9m, alertname: ModewatchDown}
      - eval_time: 13m
        alertname: ModewatchDown
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: Prometheus cannot scrape Modewatch.
      - {eval_time: 19m, alertname: ModewatchKafkaDown}
      - eval_time: 24m
        alertname: ModewatchKafkaDown
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: Modewatch cannot reach Kafka.
      - {eval_time: 24m, alertname: ModewatchWorkersMissing}
      - eval_time: 34m
        alertname: ModewatchWorkersMissing
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: No worker reads 12 of the partitions, so no tick closes.
      - {eval_time: 45m, alertname: ModewatchWorkersMissing}
      - {eval_time: 59m, alertname: ModewatchFeedStale}

  - name: the wait for the next reading is quiet, and two that fail to come page
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_feed_silent{job="modewatch",instance="a"}'
        values: 0x179 1x59 0x59
      - series: 'modewatch_coverage_ratio{job="modewatch",instance="a",level="network",scope="network"}'
        values: 1x179 0x59 1x59
    alert_rule_test:
      - {eval_time: 2h59m, alertname: ModewatchFeedStale}
      - eval_time: 3h5m
        alertname: ModewatchFeedStale
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: Readings have stopped, so the mode is not known.
      - {eval_time: 3h30m, alertname: ModewatchCoverageLow}
      - {eval_time: 4h1m, alertname: ModewatchFeedStale}

  - name: each hour's burst is quiet if it is worked off, and pages if it stays
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_kafka_lag_records{job="modewatch",instance="a"}'
        values: 0x59 5000 2000 0x57 5000x59 10000x59 0x9
      - series: 'modewatch_kafka_caught_up_timestamp_seconds{job="modewatch",instance="a"}'
        values: 0+60x59 3540 3540 3720+60x57 7140x119 14400+60x9
    alert_rule_test:
      - {eval_time: 1h1m, alertname: ModewatchLagGrowing}
      - {eval_time: 1h15m, alertname: ModewatchLagGrowing}
      - eval_time: 2h15m
        alertname: ModewatchLagGrowing
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: Readings come faster than Modewatch takes them.
      - eval_time: 2h59m
        alertname: ModewatchLagGrowing
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: Readings come faster than Modewatch takes them.
      - {eval_time: 4h5m, alertname: ModewatchLagGrowing}

  - name: an hour that half of the approaches miss pages until the next
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_coverage_ratio{job="modewatch",instance="a",level="network",scope="network"}'
        values: 0.9x59 0.5x59 0.9x59
    alert_rule_test:
      - {eval_time: 59m, alertname: ModewatchCoverageLow}
      - eval_time: 1h59m
        alertname: ModewatchCoverageLow
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, severity: page}
            exp_annotations:
              summary: Only 50% of the approaches report.
      - {eval_time: 2h1m, alertname: ModewatchCoverageLow}

  - name: an incident and an anomaly hold from one reading to the next
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_incidents{job="modewatch",instance="a"}'
        values: 0x59 1x59 0x59
      - series: 'modewatch_anomalies{job="modewatch",instance="a"}'
        values: 0x59 2x59 0x59
      - series: 'modewatch_feed_silent{job="modewatch",instance="a"}'
        values: 0x179
    alert_rule_test:
      - {eval_time: 59m, alertname: ModewatchIncident}
      - {eval_time: 59m, alertname: ModewatchAnomaly}
      - eval_time: 1h59m
        alertname: ModewatchIncident
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: "Blocked approaches: 1. Modewatch's page shows where."
      - eval_time: 1h59m
        alertname: ModewatchAnomaly
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket}
            exp_annotations:
              summary: "Places far from what is expected: 2. Modewatch's page shows where."
      - {eval_time: 2h5m, alertname: ModewatchIncident}
      - {eval_time: 2h5m, alertname: ModewatchAnomaly}

  - name: an unusual hour of the network speaks for its zones, and a zone's own is told
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_unusual{job="modewatch",instance="a",level="network",scope="network",reason="time"}'
        values: 0x59 1x59 0x119
      - series: 'modewatch_unusual{job="modewatch",instance="a",level="zone",scope="Z1",reason="time"}'
        values: 0x59 1x119 0x59
    alert_rule_test:
      - {eval_time: 59m, alertname: ModewatchUnusualMode}
      - eval_time: 1h59m
        alertname: ModewatchUnusualMode
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, severity: ticket}
            exp_annotations:
              summary: The network has been in an unusual mode for 10 minutes.
      - {eval_time: 1h59m, alertname: ModewatchUnusualZone}
      - eval_time: 2h59m
        alertname: ModewatchUnusualZone
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: zone, scope: Z1, severity: ticket}
            exp_annotations:
              summary: Zone Z1 has been in an unusual mode for 20 minutes.
      - {eval_time: 3h1m, alertname: ModewatchUnusualZone}

  - name: rejections keep firing between readings, and clear with good ones
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_readings_total{job="modewatch",instance="a",outcome="accepted"}'
        values: 0x59 99x59 179x59 259x59 359x59
      - series: 'modewatch_readings_total{job="modewatch",instance="a",outcome="rejected"}'
        values: 0x59 1x59 21x59 41x59 41x59
    alert_rule_test:
      - {eval_time: 1h59m, alertname: ModewatchRejectionsHigh}
      - eval_time: 2h50m
        alertname: ModewatchRejectionsHigh
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket}
            exp_annotations:
              summary: 20% of the readings are rejected.
      - eval_time: 3h5m
        alertname: ModewatchRejectionsHigh
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket}
            exp_annotations:
              summary: 20% of the readings are rejected.
      - {eval_time: 4h5m, alertname: ModewatchRejectionsHigh}
      - {eval_time: 4h59m, alertname: ModewatchRejectionsHigh}

  - name: a sender that is out of step for an hour raises a ticket
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_detector_faults{job="modewatch",instance="a",fault="clock"}'
        values: 0x59 4x59 0x59
    alert_rule_test:
      - {eval_time: 59m, alertname: ModewatchSendersOutOfStep}
      - eval_time: 1h59m
        alertname: ModewatchSendersOutOfStep
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, fault: clock, severity: ticket}
            exp_annotations:
              summary: "Detectors whose senders are far behind or ahead: 4."
      - {eval_time: 1h59m, alertname: ModewatchDetectorsFaulty}
      - {eval_time: 2h1m, alertname: ModewatchSendersOutOfStep}

  - name: more faults than usual are quiet for one reading, and raise a ticket at the second
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_detector_faults{job="modewatch",instance="a",fault="stuck"}'
        values: 3x359 8x59 3x59 8x119
    alert_rule_test:
      - {eval_time: 6h59m, alertname: ModewatchDetectorsFaulty}
      - {eval_time: 7h1m, alertname: ModewatchDetectorsFaulty}
      - eval_time: 9h5m
        alertname: ModewatchDetectorsFaulty
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, fault: stuck, severity: ticket}
            exp_annotations:
              summary: "Detectors that are stuck: 8, which is more than usual."

  - name: replaced detectors clear with their renaming, before the next reading
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_detectors_replaced{job="modewatch",instance="a"}'
        values: 0x59 144x89 0x29
    alert_rule_test:
      - {eval_time: 59m, alertname: ModewatchDetectorsReplaced}
      - eval_time: 2h1m
        alertname: ModewatchDetectorsReplaced
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket}
            exp_annotations:
              summary: "Detectors that may have been renamed: 144. Run modewatch detectors changes."
      - {eval_time: 2h35m, alertname: ModewatchDetectorsReplaced}

  - name: one hour's readings that expired fire once
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_kafka_skipped_offsets_total{job="modewatch",instance="a"}'
        values: 0x119 stale _x120 36x179
    alert_rule_test:
      - {eval_time: 1h59m, alertname: ModewatchReadingsExpired}
      - eval_time: 4h50m
        alertname: ModewatchReadingsExpired
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket}
            exp_annotations:
              summary: Kafka dropped readings before Modewatch had read them.
      - {eval_time: 5h10m, alertname: ModewatchReadingsExpired}

  - name: an unknown hour of the network raises a ticket, and a zone needs a third reading
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_mode{job="modewatch",instance="a",level="network",scope="network",mode="unknown"}'
        values: _x60 1x59 stale
      - series: 'modewatch_mode{job="modewatch",instance="a",level="zone",scope="Z1",mode="unknown"}'
        values: _x180 1x179 stale
    alert_rule_test:
      - {eval_time: 59m, alertname: ModewatchUnknownMode}
      - eval_time: 1h59m
        alertname: ModewatchUnknownMode
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, mode: unknown, severity: ticket}
            exp_annotations:
              summary: Traffic has fitted no known mode for 30 minutes.
      - {eval_time: 2h1m, alertname: ModewatchUnknownMode}
      - {eval_time: 4h59m, alertname: ModewatchUnknownZone}
      - eval_time: 5h1m
        alertname: ModewatchUnknownZone
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: zone, scope: Z1, mode: unknown, severity: ticket}
            exp_annotations:
              summary: Zone Z1 has fitted no known mode for 2 hours.
      - {eval_time: 6h1m, alertname: ModewatchUnknownZone}

  - name: a change with nearly every reading fires, and clears
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_mode_start_timestamp_seconds{job="modewatch",instance="a",level="network",scope="network"}'
        values: 0x59 1x59 2x59 3x59 4x119 5x59 6x59 7x59 8x359
    alert_rule_test:
      - {eval_time: 8h59m, alertname: ModewatchModesFlapping}
      - eval_time: 9h10m
        alertname: ModewatchModesFlapping
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, severity: ticket}
            exp_annotations:
              summary: The network's mode changed 8 times in quick succession.
      - {eval_time: 13h10m, alertname: ModewatchModesFlapping}

  - name: a working day's changes, at 6, 7, 10, 15, 16, 19, 20 and 23, are quiet
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_mode_start_timestamp_seconds{job="modewatch",instance="a",level="network",scope="network"}'
        values: 0x359 6x59 7x179 10x299 15x59 16x179 19x59 20x179 23x59
    alert_rule_test:
      - {eval_time: 16h30m, alertname: ModewatchModesFlapping}
      - {eval_time: 23h30m, alertname: ModewatchModesFlapping}

  - name: a job that succeeds at the next reading is quiet, and one that fails again fires
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_job_due_timestamp_seconds{job="modewatch",instance="a",task="learn"}'
        values: 0x59 stale _x59 7200x119
    alert_rule_test:
      - {eval_time: 59m, alertname: ModewatchJobOverdue}
      - {eval_time: 1h30m, alertname: ModewatchJobOverdue}
      - eval_time: 3h5m
        alertname: ModewatchJobOverdue
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, task: learn, severity: ticket}
            exp_annotations:
              summary: The learn job has been running or failing for over an hour.

  - name: one hour in the chosen mode pages
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_mode{job="modewatch",instance="a",level="network",scope="network",mode="M3"}'
        values: _x60 1x59 stale
      - series: 'modewatch_mode_name_info{job="modewatch",instance="a",level="network",mode="M3",name="Gridlock"}'
        values: 1x179
    alert_rule_test:
      - {eval_time: 59m, alertname: ModeLasting}
      - eval_time: 1h21m
        alertname: ModeLasting
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, mode: M3, severity: page}
            exp_annotations:
              summary: Gridlock has lasted 20 minutes.
      - {eval_time: 2h1m, alertname: ModeLasting}

  - name: a change every quarter of an hour fires, and clears
    interval: 1m
    input_series:
      - series: 'modewatch_tick_length_seconds{job="modewatch",instance="a"}'
        values: 900x300
      - series: 'modewatch_mode_start_timestamp_seconds{job="modewatch",instance="a",level="network",scope="network"}'
        values: 0x14 1x14 2x14 3x14 4x14 5x14 6x14 7x14 8x180
    alert_rule_test:
      - {eval_time: 1h59m, alertname: ModewatchModesFlapping}
      - eval_time: 2h10m
        alertname: ModewatchModesFlapping
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, severity: ticket}
            exp_annotations:
              summary: The network's mode changed 8 times in quick succession.
      - {eval_time: 3h30m, alertname: ModewatchModesFlapping}
