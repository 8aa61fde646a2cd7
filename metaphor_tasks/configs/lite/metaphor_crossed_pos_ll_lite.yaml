include: ../crossed/metaphor_crossed_pos_ll.yaml
task: metaphor_crossed_pos_ll_lite
items: 100
