# The benchmark. `metaphor_tasks/benchmark.toml` has its floors, and `benchmark.py` defines `metaphor_score`.
group: metaphor_bench
task:
  - metaphor_crossed_original
  - metaphor_shuffle_pos_pairs
  - metaphor_tagging_lite
  - metaphor_figqa_lite
  - metaphor_munch_judge_lite
  - metaphor_impli
  - metaphor_source
aggregate_metric_list:
  - {metric: metaphor_score, aggregation: mean, weight_by_size: false}
metadata:
  version: 1
