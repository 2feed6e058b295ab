# In each case the job "sick" must fire, though not at once, and the job "well" must not.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: all replicas are down, not only one
    interval: 1m
    input_series:
      - series: 'up{job="blastline-sick", instance="a"}'
        values: 0x10
      - series: 'up{job="blastline-well", instance="a"}'
        values: 0x10
      - series: 'up{job="blastline-well", instance="b"}'
        values: 1x10
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BlastlineDown", alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineDown", alertstate="firing"})
        eval_time: 6m
        exp_samples: [{labels: '{job="blastline-sick"}', value: 1}]

  - name: the store is down
    interval: 1m
    input_series:
      - series: 'blastline_store_up{job="sick"}'
        values: 0x5
      - series: 'blastline_store_up{job="well"}'
        values: 1 0 1 0 1 0
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BlastlineStoreDown", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineStoreDown", alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{job="sick"}', value: 1}]

  - name: spans stop
    interval: 1m
    input_series:
      - series: 'blastline_newest_span_age_seconds{job="sick"}'
        values: 0+60x40
      - series: 'blastline_newest_span_age_seconds{job="well"}'
        values: 5x40
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BlastlineNoSpans", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineNoSpans", alertstate="firing"})
        eval_time: 37m
        exp_samples: [{labels: '{job="sick"}', value: 1}]

  - name: exports of spans are refused, and not only those of logs
    interval: 1m
    input_series:
      - series: 'blastline_exports_refused_total{job="sick", receiver="grpc", cause="unauthenticated"}'
        values: 0+12x15
      - series: 'blastline_exports_refused_total{job="well", receiver="http", cause="not_traces"}'
        values: 0+12x15
      - series: 'blastline_exports_refused_total{job="well", receiver="http", cause="too_large"}'
        values: 0 1x14
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BlastlineExportsRefused", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineExportsRefused", alertstate="firing"})
        eval_time: 13m
        exp_samples: [{labels: '{job="sick"}', value: 1}]

  - name: spans are refused, repeated or alone, on a store that two replicas report
    interval: 1m
    input_series:
      - series: 'blastline_spans_accepted_total{job="sick", instance="a"}'
        values: 0+1000x45
      - series: 'blastline_spans_accepted_total{job="sick", instance="b"}'
        values: 0+1000x45
      - series: 'blastline_spans_accepted_total{job="well", instance="a"}'
        values: 0+1000x45
      - series: 'blastline_spans_rejected_total{job="sick", instance="a"}'
        values: 0+15x45
      - series: 'blastline_spans_rejected_total{job="well", instance="a"}'
        values: 0+5x45
      - series: 'blastline_spans_duplicate_total{job="sick", instance="a"}'
        values: 0+300x45
      - series: 'blastline_spans_duplicate_total{job="well", instance="a"}'
        values: 0+100x45
      - series: 'blastline_spans_unpaired_total{job="sick", instance="a", half="server"}'
        values: 0+60x45
      - series: 'blastline_spans_unpaired_total{job="sick", instance="b", half="server"}'
        values: 0+60x45
      - series: 'blastline_spans_unpaired_total{job="well", instance="a", half="client"}'
        values: 0+500x45
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BlastlineSpansRejected", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineSpansRejected", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{job="sick"}', value: 1}]
      - expr: count by (job) (ALERTS{alertname="BlastlineSpansDuplicated", alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineSpansDuplicated", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{job="sick"}', value: 1}]
      - expr: count by (job) (ALERTS{alertname="BlastlineSpansUnpaired", alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineSpansUnpaired", alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{job="sick"}', value: 1}]

  - name: intake falls behind
    interval: 1m
    input_series:
      - series: 'blastline_buffer_used_ratio{job="sick", buffer="kept_spans"}'
        values: 0.9x25
      - series: 'blastline_buffer_used_ratio{job="well", buffer="kept_spans"}'
        values: 0.5x25
      - series: 'blastline_otlp_deferred_total{job="sick"}'
        values: 0+3x25
      - series: 'blastline_otlp_deferred_total{job="well"}'
        values: 0 9x24
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BlastlineBufferFilling", alertstate="firing"})
        eval_time: 9m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineBufferFilling", alertstate="firing"})
        eval_time: 11m
        exp_samples: [{labels: '{job="sick"}', value: 1}]
      - expr: count by (job) (ALERTS{alertname="BlastlineDeferringSpans", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineDeferringSpans", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{job="sick"}', value: 1}]

  - name: an index goes stale
    interval: 1m
    input_series:
      - series: 'blastline_index_age_seconds{job="sick", repo="shop"}'
        values: 1300000+60x65
      - series: 'blastline_index_age_seconds{job="well", repo="shop"}'
        values: 600000+60x65
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BlastlineIndexStale", alertstate="firing"})
        eval_time: 30m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineIndexStale", alertstate="firing"})
        eval_time: 61m
        exp_samples: [{labels: '{job="sick"}', value: 1}]

  - name: a job fails every time, not now and then
    interval: 1m
    input_series:
      - series: 'blastline_job_runs_total{job="sick", task="gc", outcome="failure"}'
        values: 0x59 1x59 2x59
      - series: 'blastline_job_runs_total{job="sick", task="gc", outcome="success"}'
        values: 0x180
      - series: 'blastline_job_runs_total{job="well", task="gc", outcome="failure"}'
        values: 0x59 1x59 2x59
      - series: 'blastline_job_runs_total{job="well", task="gc", outcome="success"}'
        values: 0x29 1x150
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BlastlineJobFailing", alertstate="firing"})
        eval_time: 50m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineJobFailing", alertstate="firing"})
        eval_time: 130m
        exp_samples: [{labels: '{job="sick"}', value: 1}]

  - name: questions are slow, or fail
    interval: 1m
    input_series:
      - series: 'blastline_http_request_duration_seconds_bucket{job="sick", route="/api/v1/impact", le="1"}'
        values: 0+90x25
      - series: 'blastline_http_request_duration_seconds_bucket{job="sick", route="/api/v1/impact", le="5"}'
        values: 0+100x25
      - series: 'blastline_http_request_duration_seconds_bucket{job="sick", route="/api/v1/impact", le="+Inf"}'
        values: 0+100x25
      - series: 'blastline_http_request_duration_seconds_bucket{job="well", route="/api/v1/impact", le="1"}'
        values: 0+100x25
      - series: 'blastline_http_request_duration_seconds_bucket{job="well", route="/api/v1/impact", le="5"}'
        values: 0+100x25
      - series: 'blastline_http_request_duration_seconds_bucket{job="well", route="/api/v1/impact", le="+Inf"}'
        values: 0+100x25
      - series: 'blastline_http_request_duration_seconds_count{job="sick", route="/api/v1/impact", status="200"}'
        values: 0+90x25
      - series: 'blastline_http_request_duration_seconds_count{job="sick", route="/api/v1/impact", status="503"}'
        values: 0+10x25
      - series: 'blastline_http_request_duration_seconds_count{job="well", route="/api/v1/impact", status="200"}'
        values: 0+50x25
      - series: 'blastline_http_request_duration_seconds_count{job="well", route="/api/v1/impact", status="404"}'
        values: 0+50x25
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BlastlineSlowQueries", alertstate="firing"})
        eval_time: 10m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineSlowQueries", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{job="sick"}', value: 1}]
      - expr: count by (job) (ALERTS{alertname="BlastlineQueriesFailing", alertstate="firing"})
        eval_time: 5m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineQueriesFailing", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{job="sick"}', value: 1}]

  - name: a deployment made an operation worse
    interval: 1m
    input_series:
      - series: 'blastline_regressions{job="sick", deployed_service="cart", measure="errors"}'
        values: 2x5
      - series: 'blastline_regressions{job="well"}'
        values: 0x5
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="BlastlineRegression", alertstate="firing"})
        eval_time: 1m
        exp_samples: []
      - expr: count by (job) (ALERTS{alertname="BlastlineRegression", alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{job="sick"}', value: 1}]
