include: ../shuffle/metaphor_shuffle_original_ll.yaml
task: metaphor_shuffle_original_ll_lite
items: 50
