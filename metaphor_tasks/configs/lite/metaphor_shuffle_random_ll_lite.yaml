include: ../shuffle/metaphor_shuffle_random_ll.yaml
task: metaphor_shuffle_random_ll_lite
items: 50
