include: _generate.yaml
task: metaphor_mabl_su
probe_args:
  language: su
