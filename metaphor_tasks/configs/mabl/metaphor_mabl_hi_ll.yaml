include: _loglikelihood.yaml
task: metaphor_mabl_hi_ll
probe_args:
  language: hi
