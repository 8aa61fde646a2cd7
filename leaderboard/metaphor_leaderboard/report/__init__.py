"""`metaphor report`: findings, tables and figures that compare models."""
