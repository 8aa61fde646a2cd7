# The prompts of `metaphor_shuffle_pos` that its ranked metric uses: no twins, no unpaired items.
include: metaphor_shuffle_pos.yaml
task: metaphor_shuffle_pos_pairs
probe: !function metaphor_tasks.probes.detection.PairedSentenceDetection
items: 411
metadata:
  version: 1
