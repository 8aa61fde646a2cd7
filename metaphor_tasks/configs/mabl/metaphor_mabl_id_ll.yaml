include: _loglikelihood.yaml
task: metaphor_mabl_id_ll
probe_args:
  language: id
