class: !function metaphor_tasks.harness.ProbeTask
probe: !function metaphor_tasks.probes.substitutes.Imagination
# No solved list of twenty words exists to show, so --num_fewshot does not apply.
num_fewshot: 0
output_type: generate_until
generation_kwargs:
  until: ["\n\nQuestion:"]
  max_gen_toks: 400
  do_sample: false
  temperature: 0.0
metric_list:
  - {metric: hit_rate, aggregation: mean, higher_is_better: true}
  - {metric: anchor_score, aggregation: mean, higher_is_better: null}
  - {metric: anchor_chance, aggregation: mean, higher_is_better: null}
  - {metric: overlap, aggregation: mean, higher_is_better: null}
  - {metric: unparsed, aggregation: mean, higher_is_better: false}
