"""Readers for users' text files and tables, and formatters for output tables."""
