"""The command `metaphor domains`, which lists a domain model's labels."""

import csv
import sys
from enum import StrEnum, auto
from typing import Annotated

import typer

from metaphor_models.cli.options import DomainModel, Sources, Targets
from metaphor_models.output import escape_control_characters
from metaphor_tasks.data.files.formatting import escape_cell
from metaphor_tasks.errors import MetaphorError


class ListFormat(StrEnum):
    """Plain text, or a table that can be edited and passed as `--sources` and `--targets`."""

    TEXT = auto()
    CSV = auto()


def run_domains(
    output_format: Annotated[
        ListFormat, typer.Option("--format", help="Print a list (text) or an editable table (csv).")
    ] = ListFormat.TEXT,
    domain_model: DomainModel = None,
    sources: Sources = None,
    targets: Targets = None,
) -> None:
    """List the source and target domains that `metaphor tag` chooses among."""
    from metaphor_models.domains.groups import get_group
    from metaphor_models.domains.inventory import parse_user_labels

    flags = {"source": sources, "target": targets}
    user_labels = {
        role: parse_user_labels(role, text) for role, text in flags.items() if text is not None
    }
    if user_labels and domain_model:
        raise MetaphorError("List a model's labels or your own, not both.")
    labels = _list_model_labels(domain_model or "general") | user_labels
    rows = [
        [role, label, description, get_group(role, label) or ""]
        for role, descriptions in labels.items()
        for label, description in descriptions.items()
    ]
    if output_format == ListFormat.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(["role", "label", "description", "group"])
        writer.writerows(map(escape_cell, map(escape_control_characters, row)) for row in rows)
        return
    for role, descriptions in labels.items():
        print(f"{role.title()}s ({len(descriptions)})")
        width = max(map(len, descriptions), default=0)
        previous_group = ""
        role_rows = sorted((row for row in rows if row[0] == role), key=lambda row: row[3])
        for _, label, description, group in role_rows:
            if group != previous_group:
                print(f" {group}:")
            print(escape_control_characters(f"  {label:{width}}  {description}".rstrip()))
            previous_group = group


def _list_model_labels(name: str) -> dict[str, dict[str, str]]:
    """Return the output labels of the domain model `name` by role, with their descriptions."""
    from metaphor_models.domains.groups import get_canonical_label
    from metaphor_models.domains.inventory import load_inventory
    from metaphor_models.domains.phrase import NO_DOMAIN
    from metaphor_models.inference.bundled import resolve_domain_model
    from metaphor_models.inference.model_files import read_config

    config, descriptions = read_config(resolve_domain_model(name), "domain model"), load_inventory()
    is_general = bool(config.get("matching"))
    return {
        role: {
            label: descriptions[role].get(label, "") if is_general else ""
            for label in labels
            if label != NO_DOMAIN and (not is_general or label == get_canonical_label(role, label))
        }
        for role, labels in config["domains"].items()
    }
