include: [_probe.yaml, ../_yes_no_loglikelihood.yaml]
task: metaphor_impli_ll
