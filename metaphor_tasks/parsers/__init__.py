"""Parsers for models' replies. Each takes time linear in the length of the reply."""
