"""Loaders for the public corpora, and readers for a user's items of the same form.

A loader's `data` is a `DataDirectory`. A module's `KIND` specifies the items that probes read.
Loaders and readers raise `MetaphorError` if a file is missing or invalid.
"""
