"""The script from which `evaluate.load` imports the metric `anchor_score`."""

from metaphor_metrics.evaluate_metrics import AnchorScore as AnchorScore
