include: _generate.yaml
task: metaphor_mabl_sw
probe_args:
  language: sw
