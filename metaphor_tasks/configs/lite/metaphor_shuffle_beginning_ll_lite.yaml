include: ../shuffle/metaphor_shuffle_beginning_ll.yaml
task: metaphor_shuffle_beginning_ll_lite
items: 50
