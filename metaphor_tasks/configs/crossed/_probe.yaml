# The prompts are the shuffle's.
include: ../shuffle/_probe.yaml
probe: !function metaphor_tasks.probes.detection.Crossed
