include: _probe.yaml
task: metaphor_imagination_lm
probe_args:
  direction: lm
prompts:
  1:
    in_context: |-
      Question: The word "{word}" is used literally in the sentence below. List 20 metaphorical words that could replace it. Give only the words, separated by commas.
      Sentence: {marked_sentence}
      Answer:
    alone: |-
      Question: The word "{word}" can be used literally. List 20 metaphorical words that could replace it. Give only the words, separated by commas.
      Answer:
  2:
    in_context: |-
      Question: Which 20 words say metaphorically what "{word}" means in this sentence? Give only the words, separated by commas.
      Sentence: {marked_sentence}
      Answer:
    alone: |-
      Question: Which 20 words say metaphorically what "{word}" means? Give only the words, separated by commas.
      Answer:
  3:
    in_context: |-
      Question: Write a numbered list of 20 figurative substitutes for the plain word "{word}" in the following sentence. One word each.
      Sentence: {marked_sentence}
      Answer:
    alone: |-
      Question: Write a numbered list of 20 figurative substitutes for the plain word "{word}". One word each.
      Answer:
metadata:
  version: 3
