class: !function metaphor_tasks.harness.ProbeTask
probe: !function metaphor_tasks.probes.multiple_choice.MablContinuation
prompts:
  1: {context: "{metaphor}", ending: "{meaning}"}
  2: {context: "{metaphor} That is to say:", ending: "{meaning}"}
  3: {context: "Metaphor: {metaphor}\nMeaning:", ending: "{meaning}"}
output_type: loglikelihood
metric_list:
  - {metric: acc, aggregation: mean, higher_is_better: true}
  - {metric: unparsed, aggregation: mean, higher_is_better: false}
metadata:
  version: 1
