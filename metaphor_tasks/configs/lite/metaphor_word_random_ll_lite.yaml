include: ../word/metaphor_word_random_ll.yaml
task: metaphor_word_random_ll_lite
items: 60
