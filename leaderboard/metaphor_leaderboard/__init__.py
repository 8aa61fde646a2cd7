"""Rescoring, reports, submissions and the leaderboard, all built from logged runs."""
