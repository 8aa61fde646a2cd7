group: metaphor_shuffle_ll_lite
task:
  - metaphor_shuffle_original_ll_lite
  - metaphor_shuffle_random_ll_lite
  - metaphor_shuffle_pos_ll_lite
  - metaphor_shuffle_beginning_ll_lite
  - metaphor_shuffle_middle_ll_lite
  - metaphor_shuffle_end_ll_lite
aggregate_metric_list:
  - {metric: acc, aggregation: mean, weight_by_size: false}
  - {metric: balanced_acc, aggregation: mean, weight_by_size: false}
  - {metric: false_alarm, aggregation: mean, weight_by_size: false}
  - {metric: unparsed, aggregation: mean, weight_by_size: false}
  - {metric: pair_acc, aggregation: mean, weight_by_size: false}
metadata:
  version: 3
