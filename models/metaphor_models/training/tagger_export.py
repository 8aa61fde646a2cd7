"""Complete a trained tagger's directory: its lexicon, its int8 graph and its calibration."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch

from metaphor_metrics.storage import write_atomically
from metaphor_models.corpora.model_labelled import load_word_lists, load_written_sentences
from metaphor_models.detector import Detector
from metaphor_models.domains.phrase import ROLES, LabelledPhrase
from metaphor_models.inference.encoding import group_by_length
from metaphor_models.inference.model_files import CONFIG, GRAPH, LEXICON
from metaphor_models.inference.predictor import load_word_encoder
from metaphor_models.modeling.quantization import export_graph
from metaphor_models.modeling.tagger import load_tagger
from metaphor_models.training.domain_calibration import fit_decoder
from metaphor_models.training.lemma_rules import fit_inflection_rules, fit_lemma_rules

_CALIBRATION_STRIDE = 8
_DOMAIN_PRECISION = 0.7


def write_lexicon(directory: Path) -> None:
    """Write `lexicon.json` into `directory`: lemma rules, and each target domain's words."""
    target_words = load_word_lists()["target"]
    any_pos_rules = fit_inflection_rules(" ".join(target_words.values()).split())
    lemma_rules = fit_lemma_rules() | {"ANY": any_pos_rules}
    lexicon = {"lemma_rules": lemma_rules, "target_words": target_words}
    (directory / LEXICON).write_text(json.dumps(lexicon, sort_keys=True) + "\n", "utf-8")


def write_graph(directory: Path) -> None:
    """Write the int8 graph of the tagger in `directory`, calibrated on model-written sentences."""
    sentences = (item.sentence.words for item in load_written_sentences()[::_CALIBRATION_STRIDE])
    corpus = load_word_encoder(directory).encode(sentences)
    groups = group_by_length(corpus.get_window_lengths(), 1024, padded=False)
    batches = [
        {name: torch.from_numpy(array) for name, array in corpus.collate(indices).inputs.items()}
        for indices in sorted(groups, key=len, reverse=True)
    ]
    with write_atomically(directory / GRAPH) as temporary:
        export_graph(load_tagger(directory), batches, temporary)


def calibrate_domains(directory: Path, held_out: Sequence[LabelledPhrase]) -> None:
    """Fit the domain confidences of the tagger in `directory` to the `held_out` metaphors.

    The result is stored under `calibration` in the tagger's `config.json`.
    """
    detector = Detector.from_pretrained(directory)
    assert detector.mapper is not None
    phrases, outputs = detector.predict_phrases([item.phrase for item in held_out])
    probabilities = detector.mapper.predict_probabilities(phrases, outputs)
    config = json.loads((directory / CONFIG).read_bytes())
    for role in ROLES:
        decoder = detector.mapper.decoders[role]
        gold_labels = (item.labels[role].split("/") for item in held_out)
        accepted = [list(map(decoder.normalize_label, labels)) for labels in gold_labels]
        labels, merged = decoder.merge_columns(probabilities[role])
        calibration = fit_decoder(merged, labels, accepted, phrases, _DOMAIN_PRECISION)
        config["calibration"][role] = calibration
    (directory / CONFIG).write_text(json.dumps(config, indent=2) + "\n", "utf-8")
