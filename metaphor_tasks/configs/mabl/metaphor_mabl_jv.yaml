include: _generate.yaml
task: metaphor_mabl_jv
probe_args:
  language: jv
