include: _loglikelihood.yaml
task: metaphor_mabl_sw_ll
probe_args:
  language: sw
