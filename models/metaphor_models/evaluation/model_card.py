"""Write a model directory's `README.md` from its other files."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData

from metaphor_models.evaluation.report import REPORT_VERSION, format_report
from metaphor_models.inference.model_files import (
    MODEL_KINDS,
    WORD_HEADS,
    get_variant_name,
    read_config,
)
from metaphor_tasks.data.files.formatting import format_markdown_table
from metaphor_tasks.data.outputs import check_version, create_template_environment
from metaphor_tasks.errors import MetaphorError

RECIPE, TRAINING_RECORD, SCORES = "recipe.yaml", "training.json", "scores.json"
TRAINING_RECORD_VERSION = 1
_TEMPLATES = create_template_environment(
    "metaphor_models.evaluation", "cards", autoescape=False, keep_trailing_newline=True
)


def write_card(directory: Path) -> None:
    """Write `README.md` for the model in `directory`: its recipe, data, licence and scores.

    Raise `MetaphorError` if a JSON file of the model is invalid or has an unsupported version.
    """
    config = read_config(directory)
    uses_vua = "vua" in config["corpora"] or (directory / WORD_HEADS).exists()
    training = _read_json(directory / TRAINING_RECORD, TRAINING_RECORD_VERSION)
    report = _read_json(directory / SCORES, REPORT_VERSION)
    has_pipeline = "auto_map" in config
    card_data = ModelCardData(
        language="en",
        # A local encoder is not a Hub id, and the Hub would refuse the card.
        base_model=None if Path(config["base_model"]).exists() else config["base_model"],
        library_name="transformers" if has_pipeline else "metaphor-tasks",
        pipeline_tag="token-classification" if has_pipeline else None,
        datasets=config["corpora"] or None,
        model_name=get_variant_name(config),
        eval_results=_build_eval_results(report, config) or None,
        tags=["metaphor"],
        license="other" if uses_vua else None,
        license_name="vua-non-commercial" if uses_vua else None,
    )
    kind = MODEL_KINDS[config["model_type"]]
    template = _TEMPLATES.get_template(f"{kind.replace(' ', '_')}.jinja")
    text = template.render(
        card_data=card_data.to_yaml(),
        config=config,
        title=card_data.model_name,
        on_vua=uses_vua,
        has_pipeline=has_pipeline,
        recipe=(directory / RECIPE).read_text("utf-8") if (directory / RECIPE).exists() else None,
        training=training,
        epochs=training and _format_epochs(training["epochs"]),
        scores=report and format_report(report),
    )
    ModelCard(text).save(directory / "README.md")


def _build_eval_results(report: dict[str, Any] | None, config: dict[str, Any]) -> list[EvalResult]:
    """Return the `model-index` scores in `report`, if its threshold equals that of `config`."""
    if not (report and "rows" in report and report["threshold"] == config["threshold"]):
        return []
    results = []
    for row in (row for row in report["rows"] if row["part"] == "all"):
        dataset = row["set"].lower().replace(" ", "-"), row["set"]
        for name in ("precision", "recall", "f1"):
            value = round(row[name]["value"], 1)
            results.append(EvalResult("token-classification", *dataset, name, value))
    return results


def _format_epochs(epochs: list[dict[str, float]]) -> str:
    names = ["epoch", *(name for name in epochs[0] if name not in ("epoch", "step"))]
    rows = [[f"{epoch[name]:g}" for name in names] for epoch in epochs]
    return format_markdown_table([name.replace("_", " ").capitalize() for name in names], rows)


def _read_json(path: Path, version: int) -> dict[str, Any] | None:
    if not path.exists():
        return None
    try:
        fields = dict(json.loads(path.read_bytes()))
    except ValueError, TypeError:
        raise MetaphorError(f"{path} is damaged. Delete it to make a card without it.") from None
    check_version(path, "format version", fields.get("version"), version)
    return fields
