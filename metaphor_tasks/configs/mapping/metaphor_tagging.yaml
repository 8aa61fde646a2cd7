task: metaphor_tagging
class: !function metaphor_tasks.harness.ProbeTask
probe: !function metaphor_tasks.probes.mapping.Tagging
prompts:
  1:
    question: |-
      Question: A word is a metaphor if it has a more basic, concrete or physical sense, and is used here in another sense that can be understood by comparison with it. Everyday, conventional uses count, such as "grasp an idea" or "a sharp rise". Which nouns, verbs, adjectives and adverbs of the following sentence are metaphors? Answer with only those words, separated by commas, or with "None".
      Sentence: {sentence}
      Answer:
  2:
    question: |-
      Question: Which words of this sentence are used metaphorically? Answer with only those words, separated by commas, or with "None".
      Sentence: {sentence}
      Answer:
  3:
    question: |-
      Question: A metaphor describes one thing in terms of another. List every word that is a metaphor in the sentence below, one to a line. If there is none, write "None".
      Sentence: {sentence}
      Answer:
output_type: generate_until
generation_kwargs:
  until: ["\n\nQuestion:"]
  max_gen_toks: 256
  do_sample: false
  temperature: 0.0
metric_list:
  - {metric: f1, aggregation: mean, higher_is_better: true}
  - {metric: precision, aggregation: mean, higher_is_better: true}
  - {metric: recall, aggregation: mean, higher_is_better: true}
  - {metric: exact_match, aggregation: mean, higher_is_better: true}
  - {metric: words_right, aggregation: mean, higher_is_better: null}
  - {metric: words_marked, aggregation: mean, higher_is_better: null}
  - {metric: words_gold, aggregation: mean, higher_is_better: null}
  - {metric: unparsed, aggregation: mean, higher_is_better: false}
metadata:
  version: 2
