include: _loglikelihood.yaml
task: metaphor_mabl_jv_ll
probe_args:
  language: jv
