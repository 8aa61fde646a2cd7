include: _probe.yaml
task: metaphor_imagination_ml
probe_args:
  direction: ml
prompts:
  1:
    in_context: |-
      Question: The word "{word}" is used metaphorically in the sentence below. List 20 literal words that could replace it. Give only the words, separated by commas.
      Sentence: {marked_sentence}
      Answer:
    alone: |-
      Question: The word "{word}" can be used metaphorically. List 20 literal words that could replace it. Give only the words, separated by commas.
      Answer:
  2:
    in_context: |-
      Question: Which 20 words say literally what the metaphor "{word}" means in this sentence? Give only the words, separated by commas.
      Sentence: {marked_sentence}
      Answer:
    alone: |-
      Question: Which 20 words say literally what the metaphor "{word}" means? Give only the words, separated by commas.
      Answer:
  3:
    in_context: |-
      Question: Write a numbered list of 20 plain, non-figurative substitutes for the figurative word "{word}" in the following sentence. One word each.
      Sentence: {marked_sentence}
      Answer:
    alone: |-
      Question: Write a numbered list of 20 plain, non-figurative substitutes for the figurative word "{word}". One word each.
      Answer:
metadata:
  version: 3
