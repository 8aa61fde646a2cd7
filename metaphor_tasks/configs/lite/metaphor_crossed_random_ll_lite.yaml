include: ../crossed/metaphor_crossed_random_ll.yaml
task: metaphor_crossed_random_ll_lite
items: 100
