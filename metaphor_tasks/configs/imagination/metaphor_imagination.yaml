group: metaphor_imagination
task:
  - metaphor_imagination_ml
  - metaphor_imagination_lm
aggregate_metric_list:
  - {metric: hit_rate, aggregation: mean, weight_by_size: false}
  - {metric: unparsed, aggregation: mean, weight_by_size: false}
metadata:
  version: 3
