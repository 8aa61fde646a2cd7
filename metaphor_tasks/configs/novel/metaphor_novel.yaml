include: [_probe.yaml, ../_yes_no_generate.yaml]
task: metaphor_novel
metric_list:
  - {metric: acc, aggregation: mean, higher_is_better: null}
  - {metric: balanced_acc, aggregation: mean, higher_is_better: true}
  - {metric: false_alarm, aggregation: mean, higher_is_better: false}
  - {metric: unparsed, aggregation: mean, higher_is_better: false}
  - {metric: anomaly_false_alarm, aggregation: mean, higher_is_better: null}
  - {metric: anomaly_balanced_acc, aggregation: mean, higher_is_better: null}
  - {metric: anomaly_effect, aggregation: mean, higher_is_better: null}
