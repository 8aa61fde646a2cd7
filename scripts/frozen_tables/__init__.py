"""Rebuild the tables in `metaphor_tasks/data/frozen/` from MUNCH, VUA and WordNet."""
