# Values for prometheus-adapter's Helm chart. Prometheus must label what it scrapes with its
# namespace and pod.
rules:
  custom:
    - seriesQuery: goalsum_queue_seconds_count{namespace!="",pod!=""}
      resources:
        overrides:
          namespace: { resource: namespace }
          pod: { resource: pod }
      name:
        as: goalsum_mean_queue_seconds
      # The clamp makes an idle pod's mean 0, and not 0/0.
      metricsQuery: >-
        sum by (<<.GroupBy>>) (rate(goalsum_queue_seconds_sum{<<.LabelMatchers>>}[2m]))
        / clamp_min(
        sum by (<<.GroupBy>>) (rate(goalsum_queue_seconds_count{<<.LabelMatchers>>}[2m])), 1e-9)
