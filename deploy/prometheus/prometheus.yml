global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: modewatch
    authorization:
      credentials_file: /run/secrets/read_token  # holds the service's MODEWATCH_READ_TOKEN
    static_configs:
      - targets: ["service:8470"]
