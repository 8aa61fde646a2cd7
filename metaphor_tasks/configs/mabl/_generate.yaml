# The prompts are Fig-QA's, in English, so that only the item's language differs.
include: ../choice/_meaning_prompts.yaml
class: !function metaphor_tasks.harness.ProbeTask
probe: !function metaphor_tasks.probes.multiple_choice.Mabl
output_type: generate_until
generation_kwargs:
  until: ["\n\nQuestion:"]
  max_gen_toks: 256
  do_sample: false
  temperature: 0.0
metric_list:
  - {metric: acc, aggregation: mean, higher_is_better: true}
  - {metric: unparsed, aggregation: mean, higher_is_better: false}
metadata:
  version: 2
