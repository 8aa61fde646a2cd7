include: _generate.yaml
task: metaphor_mabl_id
probe_args:
  language: id
