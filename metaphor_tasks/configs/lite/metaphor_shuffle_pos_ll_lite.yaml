include: ../shuffle/metaphor_shuffle_pos_ll.yaml
task: metaphor_shuffle_pos_ll_lite
items: 50
