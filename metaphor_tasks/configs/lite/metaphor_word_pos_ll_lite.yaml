include: ../word/metaphor_word_pos_ll.yaml
task: metaphor_word_pos_ll_lite
items: 60
