group: metaphor_mabl_ll
task:
  - metaphor_mabl_hi_ll
  - metaphor_mabl_id_ll
  - metaphor_mabl_jv_ll
  - metaphor_mabl_kn_ll
  - metaphor_mabl_su_ll
  - metaphor_mabl_sw_ll
  - metaphor_mabl_yo_ll
aggregate_metric_list:
  - {metric: acc, aggregation: mean, weight_by_size: false}
  - {metric: unparsed, aggregation: mean, weight_by_size: false}
metadata:
  version: 1
