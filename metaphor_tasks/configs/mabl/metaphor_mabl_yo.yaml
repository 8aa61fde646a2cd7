include: _generate.yaml
task: metaphor_mabl_yo
probe_args:
  language: yo
