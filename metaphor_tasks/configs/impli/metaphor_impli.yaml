include: [_probe.yaml, ../_yes_no_generate.yaml]
task: metaphor_impli
