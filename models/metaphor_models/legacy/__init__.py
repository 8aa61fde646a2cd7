"""Loaders for the parts of model directories that only earlier releases could train."""
