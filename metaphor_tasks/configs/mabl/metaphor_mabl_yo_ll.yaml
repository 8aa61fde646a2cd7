include: _loglikelihood.yaml
task: metaphor_mabl_yo_ll
probe_args:
  language: yo
