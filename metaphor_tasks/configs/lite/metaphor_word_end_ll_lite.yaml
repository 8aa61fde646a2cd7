include: ../word/metaphor_word_end_ll.yaml
task: metaphor_word_end_ll_lite
items: 60
