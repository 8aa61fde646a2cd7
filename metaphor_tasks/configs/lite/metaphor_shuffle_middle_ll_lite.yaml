include: ../shuffle/metaphor_shuffle_middle_ll.yaml
task: metaphor_shuffle_middle_ll_lite
items: 50
