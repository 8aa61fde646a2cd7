include: _loglikelihood.yaml
task: metaphor_mabl_kn_ll
probe_args:
  language: kn
