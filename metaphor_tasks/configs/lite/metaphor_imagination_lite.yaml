group: metaphor_imagination_lite
task:
  - metaphor_imagination_ml_lite
  - metaphor_imagination_lm_lite
aggregate_metric_list:
  - {metric: hit_rate, aggregation: mean, weight_by_size: false}
  - {metric: unparsed, aggregation: mean, weight_by_size: false}
metadata:
  version: 3
