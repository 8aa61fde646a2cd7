"""`metaphor evaluate`: score a model, and write its report and its card."""
