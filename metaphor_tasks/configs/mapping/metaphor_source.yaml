task: metaphor_source
class: !function metaphor_tasks.harness.ProbeTask
probe: !function metaphor_tasks.probes.mapping.SourceConcept
# What all items share comes first, so that a server can cache it.
prompts:
  1:
    question: |-
      Question: A metaphor borrows a word from a source concept, as "shed light on" borrows from Light. The concepts are: {concepts}. Which is the source of the word in bold? Answer with one concept from the list.
      Sentence: {marked_sentence}
      Answer:
  2:
    question: |-
      Question: These are source domains of metaphors: {concepts}. Name the one domain that the metaphor in bold is drawn from.
      Sentence: {marked_sentence}
      Answer:
  3:
    question: |-
      Question: Choose one of: {concepts}. To which does "{word}" belong in its literal sense?
      Sentence: {marked_sentence}
      Answer:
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
