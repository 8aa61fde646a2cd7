include: ../word/metaphor_word_beginning_ll.yaml
task: metaphor_word_beginning_ll_lite
items: 60
