task: metaphor_spatial
class: !function metaphor_tasks.harness.ProbeTask
probe: !function metaphor_tasks.probes.spatial.Spatial
prompts:
  1:
    interpretation: |-
      Question: Rewrite this sentence in literal words, replacing the metaphor between ** marks with what it means. Give only the new sentence.
      Sentence: {marked_metaphor}
      Answer:
    anchor: |-
      Question: Write one short literal sentence that paraphrases what these two sentences are about. Give only the new sentence.
      First: {first}
      Second: {second}
      Answer:
  2:
    interpretation: |-
      Question: The part between ** marks is figurative. What does the sentence mean? Answer with one plain sentence that keeps the rest as it is.
      Sentence: {marked_metaphor}
      Answer:
    anchor: |-
      Question: What do these two sentences say about their subject? Answer with one plain sentence in your own words.
      First: {first}
      Second: {second}
      Answer:
  3:
    interpretation: |-
      Question: Paraphrase the sentence below without its metaphor, which stands between ** marks. Change as little else as you can, and write nothing more.
      Sentence: {marked_metaphor}
      Answer:
    anchor: |-
      Question: Paraphrase the two sentences below as a single literal sentence of the same kind, and write nothing more.
      First: {first}
      Second: {second}
      Answer:
output_type: generate_until
generation_kwargs:
  until: ["\n\nQuestion:"]
  max_gen_toks: 160
  do_sample: false
  temperature: 0.0
metric_list:
  - {metric: polarity_acc, aggregation: mean, higher_is_better: true}
  - {metric: plane_distance, aggregation: mean, higher_is_better: null}
  - {metric: cos_theta, aggregation: mean, higher_is_better: null}
  - {metric: reference_similarity, aggregation: mean, higher_is_better: null}
  - {metric: degenerate, aggregation: mean, higher_is_better: null}
  - {metric: unparsed, aggregation: mean, higher_is_better: false}
metadata:
  version: 2
