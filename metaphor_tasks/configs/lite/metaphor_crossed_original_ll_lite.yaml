include: ../crossed/metaphor_crossed_original_ll.yaml
task: metaphor_crossed_original_ll_lite
items: 100
