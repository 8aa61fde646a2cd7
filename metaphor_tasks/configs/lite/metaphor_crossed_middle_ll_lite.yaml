include: ../crossed/metaphor_crossed_middle_ll.yaml
task: metaphor_crossed_middle_ll_lite
items: 100
