include: ../word/metaphor_word_original_ll.yaml
task: metaphor_word_original_ll_lite
items: 60
