include: _loglikelihood.yaml
task: metaphor_mabl_su_ll
probe_args:
  language: su
