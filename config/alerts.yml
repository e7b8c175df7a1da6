groups:
  - name: asyncingest
    rules:
      # A run that fails leaves the metrics as they were. Raise the limit if runs are scheduled.
      - alert: AsyncingestStale
        expr: >-
          time() - asyncingest_last_run_timestamp_seconds > 1800
          or asyncingest_dry_run == 1
          or absent(asyncingest_last_run_timestamp_seconds)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The ledger is not being kept current. Look for command_failed in the log.

      - alert: AsyncingestSourcesFailing
        expr: asyncingest_sources{state="failed"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Some sources cannot be read. `asyncingest status` lists them.

      - alert: AsyncingestFormatDrifted
        expr: max_over_time(asyncingest_format_drifted[1d]) == 1
        labels: {severity: warning}
        annotations:
          summary: A tool's files no longer look like its format. Upgrade asyncingest.

      - alert: AsyncingestLedgerDamaged
        expr: max_over_time(asyncingest_damaged_lines[1d]) > 0
        labels: {severity: warning}
        annotations:
          summary: Lines of the ledger were set aside. Run `asyncingest verify`.

      - alert: AsyncingestLedgerShrank
        expr: asyncingest_candidates < 0.9 * max_over_time(asyncingest_candidates[1d])
        labels: {severity: warning}
        annotations:
          summary: A tenth of the candidates went within a day. Was it forget, or an exclusion?
