"""Write a detector's self-contained directory, and upload a model without its local paths."""

import json
import re
import shutil
from base64 import b85encode
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import PreTrainedTokenizerBase, PreTrainedTokenizerFast

from metaphor_models.evaluation.model_card import RECIPE, SCORES, TRAINING_RECORD, write_card
from metaphor_models.inference.model_files import (
    CONFIG,
    GRAPH,
    LEXICON,
    TAGGER,
    TOKENIZER,
    find_file,
    open_model,
    read_config,
    suppress_transformers_output,
)
from metaphor_models.legacy.word_heads import load_word_heads
from metaphor_models.modeling.melbert import MelbertModel, load_with_tokenizer
from metaphor_models.modeling.pipeline import LABELS
from metaphor_models.modeling.tagger import TaggerModel, load_tagger
from metaphor_models.output import report_write_errors
from metaphor_models.text.word_list import WORD_LIST
from metaphor_models.training.tagger_export import write_graph
from metaphor_tasks.data.outputs import HUB_ID, push_directory
from metaphor_tasks.errors import MetaphorError

_PACKAGE = Path(__file__).parent
_PACKAGE_IMPORT = re.compile(r"^from metaphor_models\.(\w+)\.(\w+) import", re.MULTILINE)
_TAGGER_CLASSES = "pipeline", "TaggerPipelineConfig", "TaggerForTokenClassification"
_MELBERT_CLASSES = "melbert_pipeline", "MelbertPipelineConfig", "MelbertForTokenClassification"
_COPIED_FILES = RECIPE, TRAINING_RECORD, SCORES, "NOTICE", GRAPH, TOKENIZER, LEXICON
_ABSOLUTE_PATH = re.compile(r"(?<!\S)(?:~|\.\.|[A-Z]:)?[/\\][^\s,]+")


def save_detector(name: str | Path, threshold: float, directory: Path) -> None:
    """Copy the detector `name` into `directory`, with the code for Transformers' pipeline.

    `threshold` is stored in the configuration, and any LoRA adapter is merged into the weights.
    Raise `MetaphorError` if `directory` is non-empty or unwritable, or if the model is per-target
    or has a frame encoder.
    """
    if any(directory.glob("*")):
        raise MetaphorError(f"{directory} is not empty. Choose another directory.")
    model: TaggerModel | MelbertModel
    tokenizer: PreTrainedTokenizerBase
    if read_config(name)["model_type"] == TAGGER:
        model, heads = load_tagger(name), None
        tokenizer, (module, config_class, model_class) = _build_byte_tokenizer(), _TAGGER_CLASSES
    else:
        model, tokenizer = load_with_tokenizer(MelbertModel, name)
        heads, model.word_heads = model.word_heads, None
        module, config_class, model_class = _MELBERT_CLASSES
        if model.config.per_target or model.frames:
            raise MetaphorError(
                "The pipeline runs only one-pass models without frames. "
                "Save this one with MelbertModel.save_pretrained."
            )
    model.merge_adapter()
    tokenizer.model_max_length = 10**9
    model.config.threshold, model.config.id2label = threshold, dict(enumerate(LABELS))
    model.config.label2id = {label: index for index, label in enumerate(LABELS)}
    model.config.auto_map = {
        "AutoConfig": f"{module}.{config_class}",
        "AutoModelForTokenClassification": f"{module}.{model_class}",
    }
    with open_model(name) as location:
        copied_paths = [find_file(location, filename) for filename in _COPIED_FILES]
    with report_write_errors(directory), suppress_transformers_output():
        model.save_pretrained(directory)
        tokenizer.save_pretrained(directory)
        for path in filter(None, copied_paths):
            shutil.copyfile(path, directory / path.name)
        if heads:
            heads.save(directory)
        if isinstance(model, TaggerModel) and not (directory / GRAPH).exists():
            write_graph(directory)
        _copy_module("modeling", module, directory)
        write_card(directory)


def push_model(directory: Path, repo_id: str) -> None:
    """Upload the model in `directory` to `repo_id`, with local paths reduced to base names.

    `directory` is not modified. Raise `MetaphorError` if its configuration, scores or word heads
    cannot be parsed, or the upload fails.
    """
    heads = load_word_heads(directory)
    with TemporaryDirectory() as temporary:
        staging = shutil.copytree(directory, Path(temporary, directory.resolve().name))
        local_paths = sorted(set(_find_local_paths(directory)), key=len, reverse=True)
        for path in filter(Path.exists, (staging / CONFIG, staging / SCORES, staging / RECIPE)):
            is_yaml = path.suffix == ".yaml"
            fields = (yaml.safe_load if is_yaml else json.loads)(path.read_bytes())
            text = json.dumps(fields, indent=2)
            for local_path in local_paths:
                last_part = re.split(r"[/\\]", local_path.rstrip("/\\"))[-1]
                text = text.replace(json.dumps(local_path)[1:-1], json.dumps(last_part)[1:-1])
            if text != json.dumps(fields, indent=2):
                text = yaml.safe_dump(json.loads(text), sort_keys=False) if is_yaml else text
                path.write_text(text, "utf-8")
        if heads:
            heads.save(staging)  # The file names the encoder, or holds the configuration's hash.
        write_card(staging)
        push_directory(staging, repo_id, "model")


def _find_local_paths(directory: Path) -> Iterator[str]:
    """Yield the local paths in the recipe and the configuration of the model in `directory`."""
    config = read_config(directory)
    yield from _ABSOLUTE_PATH.findall(config["trained_on"])
    recipe_path = directory / RECIPE
    recipe = yaml.safe_load(recipe_path.read_bytes()) if recipe_path.exists() else {}
    values = [config["base_model"], recipe]
    while values:
        match value := values.pop():
            case dict():
                values += value.values()
            case list():
                values += value
            case str() if re.search(r"[/\\]", value):
                if Path(value).exists() or not HUB_ID.fullmatch(value):
                    yield value


def _build_byte_tokenizer() -> PreTrainedTokenizerFast:
    alphabet = ["<pad>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    return PreTrainedTokenizerFast(  # type: ignore[no-untyped-call]
        tokenizer_object=tokenizer, pad_token="<pad>", split_special_tokens=True
    )


def _copy_module(package: str, module: str, directory: Path) -> None:
    """Copy `module` of `package` and its imports to `directory`, making the imports relative."""
    source = (_PACKAGE / package / f"{module}.py").read_text("utf-8")
    # Transformers takes only code from a directory, so the word list goes inside its module.
    word_list = f'__import__("base64").b85decode({b85encode(WORD_LIST.read_bytes())!r})'
    standalone = _PACKAGE_IMPORT.sub(r"from .\2 import", source)
    standalone = standalone.replace("WORD_LIST.read_bytes()", word_list)
    (directory / f"{module}.py").write_text(standalone, "utf-8")
    for imported_package, imported_module in _PACKAGE_IMPORT.findall(source):
        if not (directory / f"{imported_module}.py").exists():
            _copy_module(imported_package, imported_module, directory)
