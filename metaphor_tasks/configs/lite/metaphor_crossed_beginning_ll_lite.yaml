include: ../crossed/metaphor_crossed_beginning_ll.yaml
task: metaphor_crossed_beginning_ll_lite
items: 100
