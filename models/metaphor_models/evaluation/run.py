"""`metaphor evaluate`: dispatch on the kind of model."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from metaphor_models.detector import Detector
from metaphor_models.evaluation.detection import evaluate_detection, load_evaluation_sets
from metaphor_models.evaluation.domains import evaluate_domains
from metaphor_models.evaluation.spans import load_span_set, score_span_set
from metaphor_models.inference.backends import require_torch
from metaphor_models.inference.bundled import resolve_domain_model
from metaphor_models.inference.model_files import MODEL_KINDS, read_config
from metaphor_models.options import Options
from metaphor_models.output import create_progress_bar
from metaphor_tasks.errors import MetaphorError

_DEFAULT_SETS = ("vua20", "vua18", "verbs", "mohx")


def evaluate_model(
    options: Options, domains: bool, set_names: Sequence[str], limit: int | None, data: Path | None
) -> dict[str, Any]:
    """Score a detector, a domain model or a frame encoder.

    Args:
        options: The model of any kind, with its device and precision.
        domains: Whether to score a detector's domains, not its detection.
        set_names: Names of test sets, or labelled files. If empty, the model's default sets.
        limit: The size of a fixed sample of each set, for a detector.
        data: The directory of public data.

    Returns:
        The report, ready for JSON.

    Raises:
        MetaphorError: A model or a set cannot be loaded, `limit` is given when detection is not
            scored, domains are scored on several sets, or a frame encoder is given `set_names` or
            `options.quantized`.
    """
    model = options.detector
    is_bundled_name = resolve_domain_model(model) != model
    kind = "domain model" if is_bundled_name else MODEL_KINDS[read_config(model)["model_type"]]
    if kind == "detector" and not domains:
        return _evaluate_detector(options, set_names or _DEFAULT_SETS, limit, data)
    if limit:
        raise MetaphorError("--limit applies only to detection.")
    if kind == "frame encoder":
        if set_names or options.quantized:
            raise MetaphorError(
                "A frame encoder is scored on FrameNet, without --on or --quantized."
            )
        require_torch("A frame encoder")
        from metaphor_models.evaluation.frames import evaluate_frames

        return evaluate_frames(str(model), options.device)
    if len(set_names) > 1:
        raise MetaphorError("A domain model is scored on one set at a time.")
    if kind == "domain model":
        options = replace(options, model=None, domains=model)
    return evaluate_domains(Detector(options), set_names[0] if set_names else "gordon", data)


def _evaluate_detector(
    options: Options, names: Sequence[str], limit: int | None, data: Path | None
) -> dict[str, Any]:
    """Return the JSON report of the detector in `options` on the test sets `names`."""
    # The sets load before the model, so that an invalid file fails early.
    span_sets = {name: load_span_set(name, limit, data) for name in names}
    word_sets = load_evaluation_sets([name for name in names if not span_sets[name]], limit, data)
    detector = Detector(replace(options, domains=False))
    with create_progress_bar() as bar:
        task = bar.add_task("Scoring", total=1)

        def show_progress(fraction: float) -> None:
            bar.update(task, completed=fraction)

        report = evaluate_detection(detector, word_sets, show_progress)
        for span_set in filter(None, span_sets.values()):
            bar.reset(task, description="Tagging")
            texts = [marked_text.text for marked_text in span_set.texts]
            predictions = detector.predict(texts, on_progress=show_progress)
            report["rows"] += score_span_set(span_set, predictions)
    return report | {"precision": options.backend.precision}
