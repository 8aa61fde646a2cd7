class: !function metaphor_tasks.harness.ProbeTask
probe: !function metaphor_tasks.probes.yes_no.Entailment
prompts:
  1:
    question: |-
      Question: Does the premise entail the hypothesis? Answer yes or no.
      Premise: {premise}
      Hypothesis: {hypothesis}
      Answer:
  2:
    question: |-
      Question: If the first sentence is true, must the second be true as well? Answer yes or no.
      First: {premise}
      Second: {hypothesis}
      Answer:
  3:
    question: |-
      Question: Read the sentence as its author meant it. Does the statement follow from it? Answer yes or no.
      Sentence: {premise}
      Statement: {hypothesis}
      Answer:
metadata:
  version: 1
