# Every replica reports the store's figures alike, so those are merged with max or min, and the
# counters of a process with sum. Each deployment is one scrape job whose name holds "blastline".
groups:
  - name: blastline
    rules:
      - alert: BlastlineDown
        expr: max by (job) (up{job=~".*blastline.*"}) == 0 or absent(up{job=~".*blastline.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Blastline server can be scraped.
          description: Check that it runs, and that Prometheus sends a token with the read scope.

      - alert: BlastlineStoreDown
        expr: blastline_store_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach its store."
          description: Questions get 503, and exporters are told to try again. The log has the cause.

      - alert: BlastlineNoSpans
        expr: min by (job) (blastline_newest_span_age_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The newest span is {{ $value | humanizeDuration }} old.
          description: Traffic figures are going stale. Check the Collector's log and its ingest token.

      - alert: BlastlineSpansRejected
        expr: |
          max by (job) (rate(blastline_spans_rejected_total[10m]))
            / max by (job) (rate(blastline_spans_accepted_total[10m]) + rate(blastline_spans_rejected_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of spans are refused for a bad id."
          description: The exporter that sends them logs the reason, which is in each answer.

      - alert: BlastlineExportsRefused
        expr: max by (job, receiver, cause) (rate(blastline_exports_refused_total{cause!="not_traces"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Exports are refused on {{ $labels.receiver }}: {{ $labels.cause }}."
          description: Their spans are lost. The Ingestion page and `blastline status` name the latest sender.

      - alert: BlastlineSpansDuplicated
        expr: |
          max by (job) (rate(blastline_spans_duplicate_total[10m]))
            / max by (job) (rate(blastline_spans_accepted_total[10m])) > 0.2
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of spans arrive twice."
          description: They count once. An exporter is timing out, or two pipelines send the same spans.

      - alert: BlastlineSpansUnpaired
        expr: |
          sum by (job) (rate(blastline_spans_unpaired_total{half="server"}[10m]))
            / max by (job) (rate(blastline_spans_accepted_total[10m])) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of spans are requests whose caller's span never came."
          description: Edges between services are being lost. Sample whole traces, and export from every service.

      - alert: BlastlineBufferFilling
        expr: max by (job, buffer) (blastline_buffer_used_ratio) > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.buffer }} buffer is {{ $value | humanizePercentage }} full.
          description: When it is full, exporters are told to try again. Sample more, or raise its limit.

      - alert: BlastlineDeferringSpans
        expr: sum by (job) (rate(blastline_otlp_deferred_total[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Exporters keep being told to try again.
          description: They drop spans once their own queues fill. A buffer is full, or the store is slow.

      - alert: BlastlineIndexStale
        expr: min by (job, repo) (blastline_index_age_seconds) > 14 * 86400
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The graph of {{ $labels.repo }} is {{ $value | humanizeDuration }} old.
          description: That is right if nobody has changed it. Otherwise check the job that indexes it.

      - alert: BlastlineJobFailing
        expr: |
          sum by (job, task) (increase(blastline_job_runs_total{outcome="failure"}[3h])) > 1
            unless sum by (job, task) (increase(blastline_job_runs_total{outcome="success"}[3h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Every run of the {{ $labels.task }} job has failed for three hours.
          description: The log has the cause.

      - alert: BlastlineSlowQueries
        expr: |
          histogram_quantile(0.99, sum by (job, le) (
            rate(blastline_http_request_duration_seconds_bucket{route=~"/api/v1/(impact|services|grafana/node-graph)"}[10m])
          )) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One question in a hundred takes over a second.
          description: Look at the store's load first.

      - alert: BlastlineQueriesFailing
        expr: |
          sum by (job) (rate(blastline_http_request_duration_seconds_count{route=~"/api/.*", status=~"5.."}[10m]))
            / sum by (job) (rate(blastline_http_request_duration_seconds_count{route=~"/api/.*"}[10m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of API requests fail."
          description: The log has the cause.

      - alert: BlastlineRegression
        expr: max by (job, deployed_service, env, measure) (blastline_regressions) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} operations got worse in {{ $labels.measure }} with a deployment of {{ $labels.deployed_service }}."
          description: "`blastline regressions --service {{ $labels.deployed_service }}` lists them, with the suspect commits."
