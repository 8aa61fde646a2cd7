"""Read the files of a model's directory or Hub repository, without torch."""

import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from logging import ERROR
from pathlib import Path
from sys import modules
from typing import Any

from safetensors import SafetensorError

from metaphor_metrics.storage import hash_file
from metaphor_models.legacy.training_records import infer_corpora
from metaphor_tasks.data.outputs import HUB_ID, check_version
from metaphor_tasks.errors import MetaphorError

CHECKPOINT_VERSION, DOMAIN_MODEL_VERSION = 1, 2
CONFIG, WEIGHTS, WORD_HEADS = "config.json", "model.safetensors", "word_heads.safetensors"
GRAPH, TOKENIZER, LEXICON = "model.onnx", "encoder_tokenizer.json", "lexicon.json"
TAGGER, DOMAIN_MODEL = "metaphor-tagger", "metaphor-general-domains"
MODEL_KINDS = {
    TAGGER: "detector",
    "melbert": "detector",
    "metaphor-frames": "frame encoder",
    "metaphor-domains": "domain model",
    DOMAIN_MODEL: "domain model",
    "metamapper-domains": "domain model",
}


def find_file(name: str | os.PathLike[str], filename: str, **hub: Any) -> Path | None:
    """Return the path of `filename` in the directory or Hub id `name`, or `None` if it is absent.

    `hub` is passed to `hf_hub_download`. That function's errors propagate, for example if the Hub
    is unreachable and the file is not cached.
    """
    if (directory := Path(name).expanduser()).is_dir():
        return path if (path := directory / filename).is_file() else None
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    try:
        return Path(hf_hub_download(str(name), filename, **hub))
    except LocalEntryNotFoundError:  # Offline. The cache may record that there is no such file.
        cache_options = {key: value for key, value in hub.items() if key != "token"}
        if try_to_load_from_cache(str(name), filename, **cache_options) is None:
            raise
    except EntryNotFoundError:
        pass
    return None


def get_file(name: str | os.PathLike[str], filename: str, **hub: Any) -> Path:
    """Return the path of `filename` in the directory or Hub id `name`.

    `hub` is passed to `hf_hub_download`. Raise `FileNotFoundError` if there is no such file.
    """
    if path := find_file(name, filename, **hub):
        return path
    raise FileNotFoundError(f"{name} has no {filename}.")


def read_config(
    name: str | os.PathLike[str], kind: str | None = None, **hub: Any
) -> dict[str, Any]:
    """Return the fields of `config.json` in the directory or Hub id `name`.

    A missing `corpora` field is inferred from `trained_on`. `hub` is passed to `hf_hub_download`.
    Raise `MetaphorError` if the file is unreadable, if its version is newer than this release
    supports, or if `kind` (such as `detector`) is given and the model is of another kind.
    """
    with open_model(name) as location:
        path = find_file(location, CONFIG, **hub)
    try:
        fields: dict[str, Any] = json.loads(path.read_bytes()) if path else {}
    except ValueError as error:
        raise MetaphorError(f"Could not load {path}, which is not valid JSON: {error}") from None
    stored_kind = isinstance(fields, dict) and MODEL_KINDS.get(fields.get("model_type", ""))
    if not stored_kind:
        raise MetaphorError(f"{name} is not a model made by `metaphor train`.")
    if kind and kind != stored_kind:
        raise MetaphorError(f"{name} is a {stored_kind}, and a {kind} is needed here.")
    newest = DOMAIN_MODEL_VERSION if fields["model_type"] == DOMAIN_MODEL else CHECKPOINT_VERSION
    check_version(name, "checkpoint version", fields.get("checkpoint_version"), newest)
    return {"corpora": infer_corpora(fields.get("trained_on", "")), **fields}


def get_variant_name(config: Mapping[str, Any]) -> str:
    """Return a display name for the architecture in `config`, such as `MelBERT (one pass)`."""
    if config["model_type"] == TAGGER:
        return "Tagger"
    if config["model_type"] == "metaphor-frames":
        return "Frame encoder"
    if "mip" not in config:
        return "General domain model" if config.get("matching") else "Domain model"
    prefix = "MetaMapper's domain branch, from " if "domains" in config else ""
    heads = [name.upper() for name in ("mip", "spv") if config[name]]
    if not heads:
        return prefix + ("RoBERTa_BASE" if config["per_target"] else "RoBERTa_SEQ")
    details = ["per target" if config["per_target"] else "one pass"]
    details += [f"{heads[0]} only"] if len(heads) == 1 else []
    details += ["with frames"] if config.get("frame_config") else []
    return f"{prefix}MelBERT ({', '.join(details)})"


def compute_model_hash(name: str | os.PathLike[str], newline: bytes = b"\n", **hub: Any) -> str:
    """Return a hash of the configuration and weights of `name`, and of any local base encoder.

    Line endings in the configuration are hashed as `newline`, since Git may convert them. `hub` is
    passed to `hf_hub_download`. Raise `MetaphorError` if the model cannot be read.
    """
    fields = read_config(name, **hub)
    with open_model(name) as location:
        config = get_file(location, CONFIG, **hub).read_bytes().replace(b"\r\n", b"\n")
        graph = fields["model_type"] == TAGGER and find_file(location, GRAPH, **hub)
        paths = [graph or get_file(location, WEIGHTS, **hub)]
    digest = hashlib.sha256(hashlib.sha256(config.replace(b"\n", newline)).digest())
    for path in paths + sorted(Path(fields["base_model"]).glob("*.safetensors")):
        digest.update(bytes.fromhex(hash_file(path)))
    return digest.hexdigest()


@contextmanager
def open_model(name: str | os.PathLike[str]) -> Iterator[str]:
    """Yield `name` as a local directory or a Hub id.

    Raise `MetaphorError` if it is neither, or if loading files within the block fails.
    """
    path = Path(name).expanduser()
    if path.is_dir():
        location, note = str(path), ""
    elif not path.exists() and HUB_ID.fullmatch(str(name)):
        # A missing directory, such as `runs/frames`, has the form of a Hub id.
        location, note = str(name), " (no such directory, so treated as a Hub id)"
    else:
        raise MetaphorError(f"There is no directory {path}, and that is not a Hub id.")
    with report_load_errors(f"the model `{name}`{note}"):
        yield location


@contextmanager
def report_load_errors(description: str) -> Iterator[None]:
    """Convert load errors in the block to a `MetaphorError` that names `description`.

    Transformers' warnings and progress bars are disabled within the block.
    """
    try:
        with suppress_transformers_output() if "transformers" in modules else nullcontext():
            yield
    except RuntimeError as error:
        if "mismatch" not in str(error):  # Neither torch nor Transformers has a type for it.
            raise
        raise MetaphorError(f"The weights of {description} do not fit its config.json.") from error
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise MetaphorError(
            f"Could not load {description}: {cause}\nA model is a directory or a Hub id. Some "
            "download an encoder from the Hub once; offline, copy the Hugging Face cache "
            "(HF_HOME) from a machine that has it."
        ) from error


@contextmanager
def suppress_transformers_output() -> Iterator[None]:
    """Disable Hugging Face's load reports and progress bars, and restore them on exit."""
    from huggingface_hub.utils import logging as hub_logging
    from transformers.utils import logging

    levels = logging.get_verbosity(), hub_logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity(ERROR)
    hub_logging.set_verbosity(ERROR)
    logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    try:
        yield
    finally:
        logging.set_verbosity(levels[0])
        hub_logging.set_verbosity(levels[1])
        if had_bars:
            logging.enable_progress_bar()  # type: ignore[no-untyped-call]
