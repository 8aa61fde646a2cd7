"""Score a frame encoder's accuracy among all of FrameNet's frames."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from metaphor_models.corpora.public import FrameNet, load_framenet
from metaphor_models.evaluation.measures import estimate_percentage
from metaphor_models.evaluation.report import build_estimates_report
from metaphor_models.inference.devices import choose_device
from metaphor_models.inference.melbert_predictor import MelbertPredictor
from metaphor_models.inference.model_files import read_config
from metaphor_models.modeling.melbert import load_with_tokenizer
from metaphor_models.modeling.metamapper import FrameModel
from metaphor_models.text.splitting import Sentence


def compute_frame_hits(
    predictor: MelbertPredictor, sentences: Sequence[Sentence]
) -> list[list[bool]]:
    """Return, for each labelled word of `sentences`, whether `predictor` predicts its frame."""
    is_correct: list[list[bool]] = [[] for _ in sentences]
    for targets, logits, _ in predictor.run_batches(sentences):
        for target, frame in zip(targets, logits.argmax(axis=-1).tolist(), strict=True):
            gold = sentences[target.sentence].labels[target.position]
            is_correct[target.sentence].append(frame == gold)
    return is_correct


def evaluate_frames(name: str, device: str | None) -> dict[str, Any]:
    """Return the JSON report of the frame encoder `name`, run on `device`, on FrameNet's test set.

    Raise `MetaphorError` if the model, the device or FrameNet is unavailable.
    """
    framenet = load_framenet()
    model, tokenizer = load_with_tokenizer(FrameModel, name)
    model.merge_adapter()
    predictor = MelbertPredictor(model.to(choose_device(device)), tokenizer)
    is_correct = compute_frame_hits(predictor, framenet.test)
    baseline = estimate_percentage(_compute_baseline_hits(framenet))
    estimates = {
        "Accuracy": estimate_percentage(is_correct),
        "Accuracy of each word's most frequent frame": baseline,
    }
    return build_estimates_report(read_config(name), "FrameNet 1.7, held-out documents", estimates)


def _compute_baseline_hits(framenet: FrameNet) -> list[list[bool]]:
    """Return whether each test word of `framenet` has its most frequent training frame."""
    counts: dict[str, Counter[int]] = defaultdict(Counter)
    for sentence in framenet.train:
        for position, frame in sentence.labels.items():
            counts[sentence.words[position].lower()][frame] += 1
    top_frames = {word: frames.most_common(1)[0][0] for word, frames in counts.items()}
    return [
        [top_frames.get(item.words[index].lower()) == frame for index, frame in item.labels.items()]
        for item in framenet.test
    ]
