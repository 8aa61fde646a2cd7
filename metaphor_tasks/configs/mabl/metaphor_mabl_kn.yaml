include: _generate.yaml
task: metaphor_mabl_kn
probe_args:
  language: kn
