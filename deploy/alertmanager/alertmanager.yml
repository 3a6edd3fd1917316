route:
  receiver: tickets
  group_by: [alertname, instance]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - receiver: pager
      matchers: [severity = page]

# Add your centre's channel to each, such as email_configs, pagerduty_configs or webhook_configs.
# Until then, alerts show only on Alertmanager's own page.
receivers:
  - name: pager
  - name: tickets

# One outage makes one page: a cause mutes what follows from it, your own rules included.
inhibit_rules:
  - source_matchers: [alertname = ModewatchDown]
    target_matchers: [alertname != ModewatchDown]
    equal: [job, instance]
  - source_matchers: [alertname = ModewatchKafkaDown]
    target_matchers: ['alertname !~ "Modewatch(Down|KafkaDown)"']
    equal: [job, instance]
  - source_matchers: [alertname = ModewatchWorkersMissing]
    target_matchers: ['alertname !~ "Modewatch(Down|KafkaDown|WorkersMissing)"']
    equal: [job, instance]
  # Rejections may be why the feed is stale, so their ticket gets through.
  - source_matchers: [alertname = ModewatchFeedStale]
    target_matchers:
      - alertname !~ "Modewatch(Down|KafkaDown|WorkersMissing|FeedStale|RejectionsHigh)"
    equal: [job, instance]
  - source_matchers: [alertname = ModewatchCoverageLow]
    target_matchers: ['alertname =~ "Modewatch(UnknownMode|ModesFlapping|UnusualMode|UnusualZone)"']
    equal: [job, instance]
