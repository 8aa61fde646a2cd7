"""Counts, comparisons, concordances and corrections, from what `metaphor tag` wrote."""
