task: metaphor_munch_paraphrase
class: !function metaphor_tasks.harness.ProbeTask
probe: !function metaphor_tasks.probes.substitutes.Paraphrase
prompts:
  1:
    question: |-
      Question: Which literal word could replace "{word}" in the following sentence? Answer with one word.
      Sentence: {marked_sentence}
      Answer:
  2:
    question: |-
      Question: What does "{word}" mean in this sentence? Answer with a single, different word that fits in its place.
      Sentence: {marked_sentence}
      Answer:
  3:
    question: |-
      Question: Paraphrase the metaphor "{word}" in the sentence below. Give only the one word to put in its place.
      Sentence: {marked_sentence}
      Answer:
output_type: generate_until
generation_kwargs:
  until: ["\n\nQuestion:"]
  max_gen_toks: 96
  do_sample: false
  temperature: 0.0
metric_list:
  - {metric: acc, aggregation: mean, higher_is_better: true}
  - {metric: unparsed, aggregation: mean, higher_is_better: false}
metadata:
  version: 2
