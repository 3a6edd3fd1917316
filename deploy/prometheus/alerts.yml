# docs/alerts.md says what to do about each. A symptom leaves out its known causes with `unless`,
# so that it cannot page in the minute after a cause has cleared.
groups:
  - name: modewatch
    rules:
      - alert: ModewatchDown
        expr: up{job="modewatch"} == 0 or absent(up{job="modewatch"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Prometheus cannot scrape Modewatch.

      - alert: ModewatchKafkaDown
        expr: modewatch_kafka_up == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Modewatch cannot reach Kafka.

      - alert: ModewatchWorkersMissing
        expr: modewatch_kafka_unattended_partitions > 0 unless modewatch_kafka_up == 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "No worker reads {{ $value }} of the partitions, so no tick closes."

      - alert: ModewatchFeedStale
        expr: |
          modewatch_feed_silent == 1
          unless modewatch_kafka_up == 0
          unless modewatch_kafka_unattended_partitions > 0
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Readings have stopped, so the mode is not known.

      - alert: ModewatchLagGrowing
        expr: |
          deriv(modewatch_kafka_lag_records[5m]) > 0
          and time() - modewatch_kafka_caught_up_timestamp_seconds > 60
          unless modewatch_kafka_up == 0
          unless modewatch_kafka_unattended_partitions > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Readings come faster than Modewatch takes them.

      - alert: ModewatchCoverageLow
        expr: |
          modewatch_coverage_ratio{level="network"} < 0.7
          unless on (job, instance) modewatch_feed_silent == 1
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Only {{ $value | humanizePercentage }} of the approaches report."

      # The engine has waited minutes already, so the rule does not wait again. While the service
      # restarts its series is gone, and the incident must not be called over and then paged anew.
      - alert: ModewatchIncident
        expr: modewatch_incidents > 0 unless modewatch_feed_silent == 1
        keep_firing_for: 3m
        labels: {severity: page}
        annotations:
          summary: "Blocked approaches: {{ $value }}. Modewatch's page shows where."

      - alert: ModewatchAnomaly
        expr: modewatch_anomalies > 0 unless modewatch_feed_silent == 1
        keep_firing_for: 3m
        labels: {severity: ticket}
        annotations:
          summary: "Places far from what is expected: {{ $value }}. Modewatch's page shows where."

      - alert: ModewatchUnusualMode
        expr: |
          max without (reason) (modewatch_unusual{level="network"}) == 1
          unless on (job, instance) modewatch_feed_silent == 1
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: The network has been in an unusual mode for 10 minutes.

      - alert: ModewatchUnusualZone
        expr: |
          max without (reason) (modewatch_unusual{level="zone"}) == 1
          unless on (job, instance) modewatch_unusual{level="network"} == 1
          unless on (job, instance) modewatch_feed_silent == 1
        for: 20m
        labels: {severity: ticket}
        annotations:
          summary: "Zone {{ $labels.scope }} has been in an unusual mode for 20 minutes."

      - alert: ModewatchRejectionsHigh
        expr: |
          sum without (outcome) (rate(modewatch_readings_total{outcome="rejected"}[30m]))
          / sum without (outcome) (rate(modewatch_readings_total[30m])) > 0.05
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the readings are rejected."

      - alert: ModewatchSendersOutOfStep
        expr: modewatch_detector_faults{fault="clock"} > 0
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "Detectors whose senders are far behind or ahead: {{ $value }}."

      - alert: ModewatchReadingsExpired
        expr: increase(modewatch_kafka_skipped_offsets_total[1h]) > 0
        labels: {severity: ticket}
        annotations:
          summary: Kafka dropped readings before Modewatch had read them.

      - alert: ModewatchUnknownMode
        expr: modewatch_mode{level="network", mode="unknown"} == 1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Traffic has fitted no known mode for 30 minutes.

      - alert: ModewatchModesFlapping
        expr: changes(modewatch_mode_start_timestamp_seconds{level="network"}[30m]) >= 8
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "The network's mode changed {{ $value }} times in 30 minutes."

      - alert: ModewatchJobOverdue
        expr: time() - modewatch_job_due_timestamp_seconds > 3600
        labels: {severity: ticket}
        annotations:
          summary: "The {{ $labels.task }} job has been running or failing for over an hour."
