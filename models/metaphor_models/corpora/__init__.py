"""Labelled examples, from the public data sets and from users' files."""
