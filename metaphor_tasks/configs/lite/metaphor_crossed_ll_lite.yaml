group: metaphor_crossed_ll_lite
task:
  - metaphor_crossed_original_ll_lite
  - metaphor_crossed_random_ll_lite
  - metaphor_crossed_pos_ll_lite
  - metaphor_crossed_beginning_ll_lite
  - metaphor_crossed_middle_ll_lite
  - metaphor_crossed_end_ll_lite
aggregate_metric_list:
  - {metric: acc, aggregation: mean, weight_by_size: false}
  - {metric: balanced_acc, aggregation: mean, weight_by_size: false}
  - {metric: false_alarm, aggregation: mean, weight_by_size: false}
  - {metric: quartet_acc, aggregation: mean, weight_by_size: false}
  - {metric: unparsed, aggregation: mean, weight_by_size: false}
  - {metric: pair_acc, aggregation: mean, weight_by_size: false}
metadata:
  version: 1
