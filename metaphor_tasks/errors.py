"""Re-export `MetaphorError`, the exception for errors that a user can fix."""

from metaphor_metrics.errors import MetaphorError

__all__ = ["MetaphorError"]
