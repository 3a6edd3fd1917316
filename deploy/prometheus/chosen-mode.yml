# An example: page when one chosen mode lasts. Take the id from the page, set the time, and add
# this file to `rule_files`.
groups:
  - name: chosen-mode
    rules:
      - alert: ModeLasting
        expr: modewatch_mode{level="network", mode="M3"} == 1
        for: 20m
        labels: {severity: page}
        annotations:
          # The name is looked up here. As a label, a rename would start the 20 minutes again.
          summary: >-
            {{ with printf "modewatch_mode_name_info{instance=%q,level=%q,mode=%q}"
            $labels.instance $labels.level $labels.mode | query -}}
            {{ . | first | label "name" }}{{ end }} has lasted 20 minutes.
