include: ../word/metaphor_word_middle_ll.yaml
task: metaphor_word_middle_ll_lite
items: 60
