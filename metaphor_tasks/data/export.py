"""Write and read an export: a Parquet file for each config, a dataset card and a version."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import huggingface_hub
import pyarrow.parquet
import yaml
from datasets import Dataset

from metaphor_metrics.errors import MetaphorError, summarize_error
from metaphor_tasks.data.outputs import HUB_ID, check_version, create_template_environment
from metaphor_tasks.data.sources import STARTER
from metaphor_tasks.data.specs import CorpusInfo, DatasetSpec

EXPORT_VERSION = 3  # Version 2 lacks the tasks' questions, and 1 also `munch_detection`.
_VERSION_FILE = "export.json"
_TYPES = {"string": "text", "int64": "integer", "double": "number", "bool": "true or false"}


@dataclass(frozen=True)
class ExportConfig:
    """One table of an export: its rows, and what the dataset card says about them."""

    rows: Dataset
    corpora: tuple[CorpusInfo, ...]  # Empty for the starter set.
    about: str
    columns: Mapping[str, str]  # The description of each column.
    signature: str = ""  # Set if the rows are a task's questions and not items.

    def describe_columns(self) -> list[tuple[str, str, int, str]]:
        """Return the name, type, non-empty cell count and description of each column."""
        table, descriptions = self.rows.data.table, {"id": "A stable id", **self.columns}
        return [
            (
                name,
                "list of texts" if cells.type.num_fields else _TYPES.get(str(cells.type), "empty"),
                _count_filled_cells(cells.to_pylist()),
                descriptions.get(name, ""),
            )
            for name, cells in zip(table.column_names, table.columns, strict=True)
        ]

    def format_example(self) -> str:
        """Return the row with the most non-empty cells, formatted as JSON."""
        row = max(self.rows.to_list(), key=lambda row: _count_filled_cells(row.values()))
        lines = (f'  "{name}": {json.dumps(row[name], ensure_ascii=False)}' for name in row)
        return "{\n" + ",\n".join(lines) + "\n}"


def _count_filled_cells(cells: Iterable[object]) -> int:
    return sum(cell not in (None, "", []) for cell in cells)


def load_export_configs(data: str | None, specs: Iterable[DatasetSpec]) -> dict[str, ExportConfig]:
    """Return the public items in `data` and the starter items of each of `specs`, by config name.

    Raise `MetaphorError` if a data file cannot be loaded.
    """
    card_texts = yaml.safe_load(Path(__file__).with_name("dataset_card.yaml").read_bytes())
    public, starter = {}, {}
    for spec in specs:
        about, columns = card_texts[spec.config]["about"], card_texts[spec.config]["columns"]
        rows = Dataset.from_list(spec.load_public(data))
        public[spec.config] = ExportConfig(rows, spec.corpora, about, columns)
        if spec.starter_file:
            name = f"{STARTER}_{Path(spec.starter_file).stem}"
            rows = Dataset.from_list(spec.load_starter_items())
            starter[name] = ExportConfig(rows, (), "Model-written and model-labelled.", columns)
    return public | starter


def write_export(configs: Mapping[str, ExportConfig], directory: Path, location: str) -> None:
    """Write `configs`, a dataset card and the version file into the existing `directory`.

    `location` is the path or Hub id that the card's examples load.
    """
    for name, config in configs.items():
        pyarrow.parquet.write_table(config.rows.data.table, directory / f"{name}.parquet")
    environment = create_template_environment(
        "metaphor_tasks", "data", autoescape=False, trim_blocks=True, keep_trailing_newline=True
    )
    card = environment.get_template("dataset_card.jinja").render(
        configs=configs,
        corpora=dict.fromkeys(corpus for config in configs.values() for corpus in config.corpora),
        location=location,
        python_location=json.dumps(location, ensure_ascii=False),
    )
    (directory / "README.md").write_text(card, "utf-8")
    (directory / _VERSION_FILE).write_text(json.dumps({"version": EXPORT_VERSION}) + "\n", "utf-8")


def is_export(data: str) -> bool:
    """Return whether `data` is an exported directory or a Hub id."""
    if (directory := Path(data).expanduser()).exists():
        return (directory / _VERSION_FILE).is_file()
    return bool(HUB_ID.fullmatch(data))


def read_export_version(data: str) -> int:
    """Return the format version of `data`, an exported directory or its Hub id.

    Raise `MetaphorError` if the version is missing, invalid or newer than `EXPORT_VERSION`.
    """
    version = _read_file(data, _VERSION_FILE, lambda path: json.loads(path.read_bytes())["version"])
    check_version(data, "export version", version, EXPORT_VERSION)
    return int(version)


def read_export(data: str, config: str) -> Dataset:
    """Return the rows of the config named `config` in `data`, an export directory or Hub id.

    Raise `MetaphorError` if the export is too new, or the file is missing or corrupt.
    """
    read_export_version(data)
    return Dataset(_read_file(data, f"{config}.parquet", pyarrow.parquet.read_table))


def _read_file[T](data: str, name: str, read: Callable[[Path], T]) -> T:
    """Return `read(path)` for the file `name` in `data`, downloading it if `data` is a Hub id."""
    path = Path(data).expanduser() / name
    try:
        if not path.parent.exists():
            path = Path(huggingface_hub.hf_hub_download(data, name, repo_type="dataset"))
    except Exception as error:  # The client's network errors share no base class.
        raise MetaphorError(
            f"There is no directory {data}, and {name} could not be downloaded from the Hub: "
            f"{summarize_error(error)}\nCheck the network, the name and `hf auth login`."
        ) from error
    try:
        return read(path)
    except OSError, ValueError, LookupError, TypeError:
        message = f"{data}: {name} is missing or damaged. Run `metaphor data export` again."
        raise MetaphorError(message) from None
