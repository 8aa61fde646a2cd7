"""Reconstruct what earlier releases recorded differently about a training run."""

from collections.abc import Mapping
from typing import Any

from metaphor_metrics.storage import hash_text

# Release 0.1.0 did not store the corpora. These are the only names that it gave to public data.
_CORPORA_BY_NAME = {
    "VUA-18 train": ["vua"],
    "VUA-20 train": ["vua"],
    "FrameNet 1.7 full texts": ["framenet"],
    "Gordon et al.'s train set": ["gordon"],
    "Gordon et al.'s train set, off-topic sentences of VUA, and model-written words and "
    "sentences": ["gordon", "vua"],
}
_SENTENCE = "Sentence(words={!a}, labels={!a}, pos={!a}, text_id={!a}, genre={!a})"
_PHRASE = "Labelled(phrase=Phrase(words={!a}, start={}, end={}), labels={!a})"


def infer_corpora(trained_on: str) -> list[str]:
    """Return the corpora named in `trained_on`, whose form is `NAME (SIZE), then ...`."""
    names = [stage.rpartition(" (")[0] for stage in trained_on.split(", then ")]
    return sorted({corpus for name in names for corpus in _CORPORA_BY_NAME.get(name, [])})


def compute_legacy_fingerprint(recipe_yaml: str, data: Mapping[str, Any]) -> str | None:
    """Hash `recipe_yaml` and `data` as releases up to 0.3.0 did, so that their runs can resume.

    Return `None` if `data` has no `train` key, since every run of those releases had one.
    """
    if "train" not in data:
        return None
    template = _PHRASE if "domains" in data else _SENTENCE
    train, dev = (
        ", ".join(template.format(*item) for item in data[part]) for part in ("train", "dev")
    )
    text = f"Split(name={data['name']!a}, train=[{train}], dev=[{dev}]"
    if "domains" in data:
        text = f"Domain{text}, domains={data['domains']!a}, answered={data['answered']}"
    return hash_text(f"({recipe_yaml!a}, {text}))")
