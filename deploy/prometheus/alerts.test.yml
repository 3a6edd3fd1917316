# promtool test rules alerts.test.yml. The cases of a 10 s feed. A value stands for a minute.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a restart is quiet, an outage fires, and it clears
    interval: 1m
    input_series:
      - &tick
        series: 'modewatch_tick_length_seconds{job="modewatch",instance="a"}'
        values: 10x720
      - series: 'up{job="modewatch",instance="a"}'
        values: 1 0 1 1 0x5 1x3
    alert_rule_test:
      - {eval_time: 2m, alertname: ModewatchDown}
      - {eval_time: 3m, alertname: ModewatchDown}
      - eval_time: 7m
        alertname: ModewatchDown
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: Prometheus cannot scrape Modewatch.
      - {eval_time: 11m, alertname: ModewatchDown}

  - name: a target that was never configured is down too
    interval: 1m
    alert_rule_test:
      - eval_time: 3m
        alertname: ModewatchDown
        exp_alerts:
          - exp_labels: {job: modewatch, severity: page}
            exp_annotations:
              summary: Prometheus cannot scrape Modewatch.

  - name: a broker's restart is quiet, its outage fires, and it clears
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_kafka_up{job="modewatch",instance="a"}'
        values: 1 0 1 1 0x5 1x3
    alert_rule_test:
      - {eval_time: 2m, alertname: ModewatchKafkaDown}
      - eval_time: 7m
        alertname: ModewatchKafkaDown
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: Modewatch cannot reach Kafka.
      - {eval_time: 11m, alertname: ModewatchKafkaDown}

  - name: missing workers fire only while Kafka is up, and clear
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_kafka_up{job="modewatch",instance="a"}'
        values: 0x4 1x10
      - series: 'modewatch_kafka_unattended_partitions{job="modewatch",instance="a"}'
        values: 12x9 0x5
    alert_rule_test:
      - {eval_time: 4m, alertname: ModewatchWorkersMissing}
      - {eval_time: 6m, alertname: ModewatchWorkersMissing}
      - eval_time: 8m
        alertname: ModewatchWorkersMissing
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: No worker reads 12 of the partitions, so no tick closes.
      - {eval_time: 11m, alertname: ModewatchWorkersMissing}

  - name: a hiccup of the feed is quiet, silence fires, and it clears
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_feed_silent{job="modewatch",instance="a"}'
        values: 0 1 0 0 1x5 0x3
    alert_rule_test:
      - {eval_time: 2m, alertname: ModewatchFeedStale}
      - eval_time: 7m
        alertname: ModewatchFeedStale
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: Readings have stopped, so the mode is not known.
      - {eval_time: 11m, alertname: ModewatchFeedStale}

  - name: silence is quiet during an outage of Kafka or the workers, and just after it
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_feed_silent{job="modewatch",instance="a"}'
        values: 1x11 0x3
      - series: 'modewatch_kafka_up{job="modewatch",instance="a"}'
        values: 0x4 1x10
      - series: 'modewatch_kafka_unattended_partitions{job="modewatch",instance="a"}'
        values: 0x4 12x4 0x5
    alert_rule_test:
      - {eval_time: 4m, alertname: ModewatchFeedStale}
      - {eval_time: 9m, alertname: ModewatchFeedStale}
      - {eval_time: 11m, alertname: ModewatchFeedStale}
      - {eval_time: 13m, alertname: ModewatchFeedStale}

  - name: growing lag fires, and clears once it shrinks
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_kafka_lag_records{job="modewatch",instance="a"}'
        values: 0+9000x20 170000-9000x15
      - series: 'modewatch_kafka_caught_up_timestamp_seconds{job="modewatch",instance="a"}'
        values: 0x40
    alert_rule_test:
      - {eval_time: 9m, alertname: ModewatchLagGrowing}
      - eval_time: 15m
        alertname: ModewatchLagGrowing
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: Readings come faster than Modewatch takes them.
      - {eval_time: 30m, alertname: ModewatchLagGrowing}

  - name: a rising flow that is kept up with is quiet
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_kafka_lag_records{job="modewatch",instance="a"}'
        values: 0+100x20
      - series: 'modewatch_kafka_caught_up_timestamp_seconds{job="modewatch",instance="a"}'
        values: 0+60x20
    alert_rule_test:
      - {eval_time: 19m, alertname: ModewatchLagGrowing}

  - name: low coverage fires, but not for a zone, and clears
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_coverage_ratio{job="modewatch",instance="a",level="network",scope="network"}'
        values: 0.9x14 0.5x14 0.9x5
      - series: 'modewatch_coverage_ratio{job="modewatch",instance="a",level="zone",scope="Z1"}'
        values: 0x35
    alert_rule_test:
      - {eval_time: 14m, alertname: ModewatchCoverageLow}
      - {eval_time: 20m, alertname: ModewatchCoverageLow}
      - eval_time: 26m
        alertname: ModewatchCoverageLow
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, severity: page}
            exp_annotations:
              summary: Only 50% of the approaches report.
      - {eval_time: 31m, alertname: ModewatchCoverageLow}

  - name: a silent feed is not low coverage
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_coverage_ratio{job="modewatch",instance="a",level="network",scope="network"}'
        values: 0x20
      - series: 'modewatch_feed_silent{job="modewatch",instance="a"}'
        values: 1x20
    alert_rule_test:
      - {eval_time: 19m, alertname: ModewatchCoverageLow}

  - name: a sender far out of step raises a ticket, and late readings alone raise none
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_detector_faults{job="modewatch",instance="a",fault="clock"}'
        values: 4x10 0x10 4x30
      - series: 'modewatch_readings_total{job="modewatch",instance="a",outcome="accepted"}'
        values: 0+75x50
      - series: 'modewatch_readings_total{job="modewatch",instance="a",outcome="late"}'
        values: 0+25x50
    alert_rule_test:
      - {eval_time: 10m, alertname: ModewatchSendersOutOfStep}
      - {eval_time: 45m, alertname: ModewatchRejectionsHigh}
      - eval_time: 45m
        alertname: ModewatchSendersOutOfStep
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket, fault: clock}
            exp_annotations:
              summary: "Detectors whose senders are far behind or ahead: 4."

  - name: a fifth rejected fires, and clears
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_readings_total{job="modewatch",instance="a",outcome="accepted"}'
        values: 0+80x90
      - series: 'modewatch_readings_total{job="modewatch",instance="a",outcome="rejected"}'
        values: 0+20x40 800x50
    alert_rule_test:
      - {eval_time: 10m, alertname: ModewatchRejectionsHigh}
      - eval_time: 35m
        alertname: ModewatchRejectionsHigh
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket}
            exp_annotations:
              summary: 20% of the readings are rejected.
      - {eval_time: 80m, alertname: ModewatchRejectionsHigh}

  - name: a few rejections and many duplicates are quiet
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_readings_total{job="modewatch",instance="a",outcome="accepted"}'
        values: 0+99x60
      - series: 'modewatch_readings_total{job="modewatch",instance="a",outcome="duplicate"}'
        values: 0+99x60
      - series: 'modewatch_readings_total{job="modewatch",instance="a",outcome="rejected"}'
        values: 0+1x60
    alert_rule_test:
      - {eval_time: 50m, alertname: ModewatchRejectionsHigh}

  - name: expired readings fire for an hour
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_kafka_skipped_offsets_total{job="modewatch",instance="a"}'
        values: 0x9 500x80
    alert_rule_test:
      - {eval_time: 5m, alertname: ModewatchReadingsExpired}
      - eval_time: 12m
        alertname: ModewatchReadingsExpired
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket}
            exp_annotations:
              summary: Kafka dropped readings before Modewatch had read them.
      - {eval_time: 80m, alertname: ModewatchReadingsExpired}

  - name: an unknown mode fires only when it lasts, and clears
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_mode{job="modewatch",instance="a",level="network",scope="network",mode="unknown"}'
        values: 1x39 stale
    alert_rule_test:
      - {eval_time: 25m, alertname: ModewatchUnknownMode}
      - eval_time: 35m
        alertname: ModewatchUnknownMode
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, mode: unknown, severity: ticket}
            exp_annotations:
              summary: Traffic has fitted no known mode for 30 minutes.
      - {eval_time: 41m, alertname: ModewatchUnknownMode}

  - name: flapping fires, and clears
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_mode_start_timestamp_seconds{job="modewatch",instance="a",level="network",scope="network"}'
        values: 0x9 600+60x9 1140x40
    alert_rule_test:
      - {eval_time: 9m, alertname: ModewatchModesFlapping}
      - eval_time: 25m
        alertname: ModewatchModesFlapping
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, severity: ticket}
            exp_annotations:
              summary: The network's mode changed 10 times in quick succession.
      - {eval_time: 55m, alertname: ModewatchModesFlapping}

  - name: ordinary changes of mode are quiet
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_mode_start_timestamp_seconds{job="modewatch",instance="a",level="network",scope="network"}'
        values: 0x9 1x9 2x9 3x9 4x9 5x9 6x9 7x9 8x9 9x9
    alert_rule_test:
      - {eval_time: 99m, alertname: ModewatchModesFlapping}

  - name: a job fires after an hour without success, and clears
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_job_due_timestamp_seconds{job="modewatch",instance="a",task="learn"}'
        values: 0x69 stale
    alert_rule_test:
      - {eval_time: 50m, alertname: ModewatchJobOverdue}
      - eval_time: 65m
        alertname: ModewatchJobOverdue
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, task: learn, severity: ticket}
            exp_annotations:
              summary: The learn job has been running or failing for over an hour.
      - {eval_time: 71m, alertname: ModewatchJobOverdue}

  - name: an incident pages at once, outlasts a restart, and clears, also on stale data
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_incidents{job="modewatch",instance="a"}'
        values: 0 0 1 stale _ 1 0x4 1x9
      - series: 'modewatch_feed_silent{job="modewatch",instance="a"}'
        values: 0 0 0 stale _ 0x5 1x9
    alert_rule_test:
      - {eval_time: 1m, alertname: ModewatchIncident}
      - eval_time: 2m
        alertname: ModewatchIncident
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: "Blocked approaches: 1. Modewatch's page shows where."
      - eval_time: 4m
        alertname: ModewatchIncident
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: "Blocked approaches: 1. Modewatch's page shows where."
      - {eval_time: 10m, alertname: ModewatchIncident}
      - {eval_time: 15m, alertname: ModewatchIncident}

  - name: an anomaly fires at once, and is quiet once it is over or the feed is silent
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_anomalies{job="modewatch",instance="a"}'
        values: 0 0 2 2 0x6 1x9
      - series: 'modewatch_feed_silent{job="modewatch",instance="a"}'
        values: 0x10 1x9
    alert_rule_test:
      - {eval_time: 1m, alertname: ModewatchAnomaly}
      - eval_time: 2m
        alertname: ModewatchAnomaly
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket}
            exp_annotations:
              summary: "Places far from what is expected: 2. Modewatch's page shows where."
      - {eval_time: 9m, alertname: ModewatchAnomaly}
      - {eval_time: 15m, alertname: ModewatchAnomaly}

  - name: an unusual mode fires once it lasts, whatever the reason, and speaks for its zones
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_unusual{job="modewatch",instance="a",level="network",scope="network",reason="transition"}'
        values: 1x4 0x4 1x5 0x60
      - series: 'modewatch_unusual{job="modewatch",instance="a",level="network",scope="network",reason="time"}'
        values: 0x15 1x23 0x36
      - series: 'modewatch_unusual{job="modewatch",instance="a",level="zone",scope="Z2",reason="time"}'
        values: 0x9 1x59 0x6
    alert_rule_test:
      - {eval_time: 12m, alertname: ModewatchUnusualMode}
      - eval_time: 21m
        alertname: ModewatchUnusualMode
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: network, scope: network, severity: ticket}
            exp_annotations:
              summary: The network has been in an unusual mode for 10 minutes.
      - {eval_time: 35m, alertname: ModewatchUnusualZone}
      - {eval_time: 41m, alertname: ModewatchUnusualMode}
      - eval_time: 62m
        alertname: ModewatchUnusualZone
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: zone, scope: Z2, severity: ticket}
            exp_annotations:
              summary: Zone Z2 has been in an unusual mode for 20 minutes.
      - {eval_time: 71m, alertname: ModewatchUnusualZone}

  - name: an unusual mode is quiet while the feed is silent
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_unusual{job="modewatch",instance="a",level="network",scope="network",reason="time"}'
        values: 1x30
      - series: 'modewatch_feed_silent{job="modewatch",instance="a"}'
        values: 1x30
    alert_rule_test:
      - {eval_time: 25m, alertname: ModewatchUnusualMode}

  - name: a lag that stays fires
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_kafka_lag_records{job="modewatch",instance="a"}'
        values: 90000-10x40
      - series: 'modewatch_kafka_caught_up_timestamp_seconds{job="modewatch",instance="a"}'
        values: 0x40
    alert_rule_test:
      - eval_time: 25m
        alertname: ModewatchLagGrowing
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: page}
            exp_annotations:
              summary: Readings come faster than Modewatch takes them.

  - name: readings that expired in a long outage fire, and a later restart does not
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_kafka_skipped_offsets_total{job="modewatch",instance="a"}'
        values: 7x9 stale _x300 500x100 0 500x30
    alert_rule_test:
      - eval_time: 320m
        alertname: ModewatchReadingsExpired
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket}
            exp_annotations:
              summary: Kafka dropped readings before Modewatch had read them.
      - {eval_time: 420m, alertname: ModewatchReadingsExpired}

  - name: more faulty detectors than usual raise a ticket, until they are usual
    interval: 4m
    input_series:
      - *tick
      - series: 'modewatch_detector_faults{job="modewatch",instance="a",fault="stuck"}'
        values: 3x359 8x359
    alert_rule_test:
      - {eval_time: 20h, alertname: ModewatchDetectorsFaulty}
      - eval_time: 26h
        alertname: ModewatchDetectorsFaulty
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, fault: stuck, severity: ticket}
            exp_annotations:
              summary: "Detectors that are stuck: 8, which is more than usual."
      - {eval_time: 40h, alertname: ModewatchDetectorsFaulty}

  - name: a zone that stays unknown raises a ticket, unless the network is unknown too
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_mode{job="modewatch",instance="a",level="zone",scope="Z1",mode="unknown"}'
        values: 1x200
      - series: 'modewatch_mode{job="modewatch",instance="a",level="network",scope="network",mode="unknown"}'
        values: _x150 1x50
    alert_rule_test:
      - {eval_time: 110m, alertname: ModewatchUnknownZone}
      - eval_time: 130m
        alertname: ModewatchUnknownZone
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, level: zone, scope: Z1, mode: unknown, severity: ticket}
            exp_annotations:
              summary: Zone Z1 has fitted no known mode for 2 hours.
      - {eval_time: 160m, alertname: ModewatchUnknownZone}

  - name: replaced detectors raise a ticket that outlasts a restart, until they are renamed
    interval: 1m
    input_series:
      - *tick
      - series: 'modewatch_detectors_replaced{job="modewatch",instance="a"}'
        values: 0x9 144x9 stale _ 144x7 0x9
    alert_rule_test:
      - {eval_time: 9m, alertname: ModewatchDetectorsReplaced}
      - &replaced
        eval_time: 10m
        alertname: ModewatchDetectorsReplaced
        exp_alerts:
          - exp_labels: {job: modewatch, instance: a, severity: ticket}
            exp_annotations:
              summary: "Detectors that may have been renamed: 144. Run modewatch detectors changes."
      - {<<: *replaced, eval_time: 21m}
      - {eval_time: 35m, alertname: ModewatchDetectorsReplaced}
