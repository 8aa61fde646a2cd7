class: !function metaphor_tasks.harness.ProbeTask
probe: !function metaphor_tasks.probes.yes_no.NovelMetaphors
prompts:
  1:
    question: |-
      Question: Is the following sentence metaphorical? Answer yes or no.
      Sentence: {sentence}
      Answer:
  2:
    question: |-
      Question: Does the following sentence contain a metaphor? Answer yes or no.
      Sentence: {sentence}
      Answer:
  3:
    question: |-
      Question: A sentence may be literal, metaphorical or meaningless. Is the one below metaphorical? Answer yes or no.
      Sentence: {sentence}
      Answer:
metadata:
  version: 1
