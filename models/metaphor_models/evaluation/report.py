"""The evaluation report: its JSON form, and its Markdown table."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from metaphor_models.evaluation.measures import Percentage
from metaphor_models.inference.model_files import get_variant_name
from metaphor_models.output import escape_control_characters
from metaphor_tasks.data.files.formatting import format_markdown_table

REPORT_VERSION = 1
_INTERVALS = "Scores are in percent, with 95% intervals over sentences."


def build_report(config: Mapping[str, Any], **fields: Any) -> dict[str, Any]:
    """Return a JSON report with `fields`, and the model's name and training data from `config`."""
    header = {"model": get_variant_name(config), "trained_on": config["trained_on"]}
    return {"version": REPORT_VERSION, **header, **fields}


def build_estimates_report(
    config: Mapping[str, Any], test_set: str, estimates: Mapping[str, Percentage]
) -> dict[str, Any]:
    """Return the JSON report of `estimates` on `test_set`, for the model with `config`."""
    rows = [{"measure": name, **asdict(estimate)} for name, estimate in estimates.items()]
    return build_report(config, test_set=test_set, estimates=rows)


def format_report(report: Mapping[str, Any]) -> str:
    """Return the JSON `report` as a heading and a Markdown table."""
    heading = f"{report['model']}, trained on {report['trained_on']}"
    if "estimates" in report:
        estimates = report["estimates"]
        rows = [[row["measure"], f"{row['items']:,}", format_estimate(row)] for row in estimates]
        body = format_markdown_table(("Measure", "Items", "Score"), rows)
        heading += f", scored on {report['test_set']}"
        return escape_control_characters(f"{heading}.\n{_INTERVALS}\n\n{body}")
    rows = []
    for row in report["rows"]:
        name = row["set"] if row["part"] == "all" else ""
        scores = (format_estimate(row[key]) for key in ("precision", "recall", "f1"))
        rows.append([name, row["part"], f"{row['targets']:,}", f"{row['metaphors']:,}", *scores])
    header = ("Test set", "Part", "Targets", "Metaphors", "Precision", "Recall", "F1")
    body = format_markdown_table(header, rows)
    precision = f", in {report['precision']}" if "precision" in report else ""
    return escape_control_characters(
        f"{heading}, at threshold {report['threshold']}{precision}.\n"
        f"{_INTERVALS} A corpus that it was not trained on is zero-shot.\n\n{body}"
    )


def format_estimate(estimate: Mapping[str, Any]) -> str:
    """Format `estimate` with its confidence interval, as in `72.4 (71.2-73.6)`."""
    return "{value:.1f} ({low:.1f}-{high:.1f})".format(**estimate)
