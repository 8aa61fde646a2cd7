"""Check whether the progress file of an earlier release matches the run that would resume it.

In format versions 1 to 4 of that file, the key `job` is a hash of the documents. Versions 1 to 3
have no `signature` key: `job` also hashes the options, and `weights` (from version 2) the models.
"""

import hashlib
import logging
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metaphor_metrics.storage import hash_text
from metaphor_models.inference.model_files import TAGGER, compute_model_hash, read_config
from metaphor_models.readers.corpus import Corpus
from metaphor_models.writers.formats import parse_signature

if TYPE_CHECKING:
    from metaphor_models.options import Options

logger = logging.getLogger(__name__)

_LARGE_DETECTOR_PATH = Path(__file__).parents[1] / "weights" / "melbert-large"


def describe_legacy_differences(
    record: dict[str, Any], corpus: Corpus, options: Options, output_format: str
) -> str:
    """Return a phrase for how an old progress `record` differs from the current run, or ''.

    `corpus` and `output_format` are always compared. `options` and the models' weights are compared
    only if the record has no signature.
    """
    digest = hashlib.sha256()
    for item in corpus.scan_documents():
        text = f"Document(id={item.id!a}, text={item.text!a}, columns={item.columns!a})"
        digest.update(text.encode())
    inputs = digest.hexdigest(), corpus.options.keep_columns or []
    is_signed = bool(record.get("signature"))
    jobs = [inputs] if is_signed else _iter_job_tuples(*inputs, options)
    if record.get("job") not in [f"{hash_text(ascii(job))}-{output_format}" for job in jobs]:
        return "other inputs or options, or with files that its release read differently"
    return "" if is_signed or _has_same_weights(record.get("weights"), options) else "other weights"


def list_obsolete_fields(signature: str, options: Options) -> list[str]:
    """Return the fields of a record's `signature` that `options` can no longer reproduce.

    Only earlier releases could run MelBERT in int8.
    """
    is_melbert = read_config(options.detector)["model_type"] != TAGGER
    is_int8 = parse_signature(signature).get("precision") == "int8"
    return ["precision"] if is_melbert and is_int8 else []


def _iter_job_tuples(digest: str, keep_columns: list[str], options: Options) -> Iterator[Any]:
    """Yield each tuple that a progress file of format version 1 to 3 may have hashed as `job`.

    Each holds the input's `digest`, `keep_columns` and `options`. They differ in quantization, in
    default or explicit model paths, and in whether `keep_columns` is a list or a tuple.
    """
    detectors = (str(options.model), None, str(_LARGE_DETECTOR_PATH))
    column_values = (keep_columns, tuple(keep_columns))
    combinations = product(detectors, (options.domains, None), column_values, (False, True))
    for detector, domains, columns, is_quantized in combinations:
        optional = {
            "keep_columns": columns or None,
            "min_novelty": options.min_novelty,
            "phrases": options.phrases or None,
            "sources": options.sources,
            "targets": options.targets,
        }
        yield (
            *(digest, options.threshold, options.content_only, options.domains is not False),
            *(detector, domains, is_quantized),
            *(item for item in optional.items() if item[1] is not None),
        )


def _has_same_weights(stored_hashes: str | None, options: Options) -> bool:
    if stored_hashes is None:
        logger.warning("The release that began this run kept no record of the weights to check.")
        return options.model is not None and options.domains is not True
    models = filter(None, [options.detector, options.domain_model])
    return all(
        stored_hash in (compute_model_hash(model, newline) for newline in (b"\n", b"\r\n"))
        for model, stored_hash in zip(models, stored_hashes.split("-"), strict=False)
    )
