apiVersion: 1
providers:
  - name: Modewatch
    type: file
    options:
      path: /etc/grafana/dashboards
