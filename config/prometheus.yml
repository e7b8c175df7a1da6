# asyncingest opens no port. node_exporter serves its --metrics-file when it is started with
#   --collector.textfile.directory=/var/lib/prometheus/node-exporter
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: node
    scrape_interval: 1m
    static_configs:
      - targets: ["127.0.0.1:9100"]
