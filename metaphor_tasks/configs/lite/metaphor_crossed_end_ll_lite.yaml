include: ../crossed/metaphor_crossed_end_ll.yaml
task: metaphor_crossed_end_ll_lite
items: 100
