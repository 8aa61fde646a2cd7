"""The probes: items, prompts, a parser and a scorer for each task, independent of lm-eval."""
