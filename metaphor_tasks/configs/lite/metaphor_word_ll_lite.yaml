group: metaphor_word_ll_lite
task:
  - metaphor_word_original_ll_lite
  - metaphor_word_random_ll_lite
  - metaphor_word_pos_ll_lite
  - metaphor_word_beginning_ll_lite
  - metaphor_word_middle_ll_lite
  - metaphor_word_end_ll_lite
aggregate_metric_list:
  - {metric: acc, aggregation: mean, weight_by_size: false}
  - {metric: balanced_acc, aggregation: mean, weight_by_size: false}
  - {metric: false_alarm, aggregation: mean, weight_by_size: false}
  - {metric: unparsed, aggregation: mean, weight_by_size: false}
  - {metric: pair_acc, aggregation: mean, weight_by_size: false}
metadata:
  version: 3
