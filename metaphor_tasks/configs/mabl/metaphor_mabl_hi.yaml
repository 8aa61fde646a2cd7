include: _generate.yaml
task: metaphor_mabl_hi
probe_args:
  language: hi
