"""Name a metaphor's source and target domains. A `role` is either `source` or `target`."""
