"""The script from which `evaluate.load` imports the metric `plane_distance`."""

from metaphor_metrics.evaluate_metrics import PlaneDistance as PlaneDistance
