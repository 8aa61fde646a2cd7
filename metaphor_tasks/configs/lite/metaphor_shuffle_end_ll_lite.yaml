include: ../shuffle/metaphor_shuffle_end_ll.yaml
task: metaphor_shuffle_end_ll_lite
items: 50
