"""The script from which `evaluate.load` imports the metric `cos_theta`."""

from metaphor_metrics.evaluate_metrics import CosTheta as CosTheta
