"""The task YAML files. Pass this directory to `lm_eval --include_path`."""
