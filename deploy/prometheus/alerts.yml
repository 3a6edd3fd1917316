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
          (
            deriv(modewatch_kafka_lag_records[5m]) > 0
            or modewatch_kafka_lag_records > 0.9 * modewatch_kafka_lag_records offset 10m
          )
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

      # Between the readings of a slow feed the first share is 0 / 0, and the second stands in.
      - alert: ModewatchRejectionsHigh
        expr: |
          (
            sum without (outcome) (rate(modewatch_readings_total{outcome="rejected"}[30m]))
            / sum without (outcome) (rate(modewatch_readings_total[30m])) >= 0
            or
            sum without (outcome) (rate(modewatch_readings_total{outcome="rejected"}[90m]))
            / sum without (outcome) (rate(modewatch_readings_total[90m]))
          ) > 0.05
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

      # A city always has some broken loops, so the rule tells of more than are usual.
      - alert: ModewatchDetectorsFaulty
        expr: |
          modewatch_detector_faults{fault!="clock"}
          > quantile_over_time(0.5, modewatch_detector_faults[1d])
          unless on (job, instance) modewatch_feed_silent == 1
        for: 1h
        keep_firing_for: 3m
        labels: {severity: ticket}
        annotations:
          summary: "Detectors that are {{ $labels.fault }}: {{ $value }}, which is more than usual."

      # The service has waited to see that the old ids stay silent, so the rule does not wait again.
      - alert: ModewatchDetectorsReplaced
        expr: modewatch_detectors_replaced > 0
        keep_firing_for: 3m
        labels: {severity: ticket}
        annotations:
          summary: "Detectors that may have been renamed: {{ $value }}. Run modewatch detectors changes."

      # The count is stored, and rises while the service is down. So increase() would miss a long
      # outage, and take a restart's first scrape for a reset.
      - alert: ModewatchReadingsExpired
        expr: |
          modewatch_kafka_skipped_offsets_total > (
            max_over_time(modewatch_kafka_skipped_offsets_total[15d] offset 1h)
            or min_over_time(modewatch_kafka_skipped_offsets_total[1h])
          )
        keep_firing_for: 3m
        labels: {severity: ticket}
        annotations:
          summary: Kafka dropped readings before Modewatch had read them.

      - alert: ModewatchUnknownMode
        expr: modewatch_mode{level="network", mode="unknown"} == 1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Traffic has fitted no known mode for 30 minutes.

      - alert: ModewatchUnknownZone
        expr: |
          modewatch_mode{level="zone", mode="unknown"} == 1
          unless on (job, instance) modewatch_mode{level="network", mode="unknown"} == 1
          unless on (job, instance) modewatch_feed_silent == 1
        for: 2h
        labels: {severity: ticket}
        annotations:
          summary: "Zone {{ $labels.scope }} has fitted no known mode for 2 hours."

      # A mode changes at most once a tick, so slower feeds are watched for a dozen ticks or more.
      - alert: ModewatchModesFlapping
        expr: |
          (
            changes(modewatch_mode_start_timestamp_seconds{level="network"}[12h])
            and on (job, instance) modewatch_tick_length_seconds > 900
            or
            changes(modewatch_mode_start_timestamp_seconds{level="network"}[3h])
            and on (job, instance) modewatch_tick_length_seconds > 150
            or
            changes(modewatch_mode_start_timestamp_seconds{level="network"}[30m])
          ) >= 8
        for: 5m
        keep_firing_for: 3m
        labels: {severity: ticket}
        annotations:
          summary: "The network's mode changed {{ $value }} times in quick succession."

      - alert: ModewatchJobOverdue
        expr: time() - modewatch_job_due_timestamp_seconds > 3600
        labels: {severity: ticket}
        annotations:
          summary: "The {{ $labels.task }} job has been running or failing for over an hour."
