"""Score a detector on the test sets, overall and by genre and part of speech."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Literal

from metaphor_models.corpora import public
from metaphor_models.corpora.domain_labels import label_all_words, load_gordon_phrases
from metaphor_models.corpora.labelled_file import read_labelled_words
from metaphor_models.corpora.sampling import sample_labels
from metaphor_models.detector import Detector
from metaphor_models.evaluation.measures import Scores, compute_detection_scores
from metaphor_models.evaluation.report import build_report
from metaphor_models.evaluation.spans import FILM_REVIEWS
from metaphor_models.inference.predictor import OnProgress
from metaphor_models.text.rendering import render_sentence
from metaphor_models.text.splitting import Sentence, split_sentences
from metaphor_tasks.errors import MetaphorError

TEST_SETS = {
    "vua20": "VUA-20",
    "vua18": "VUA-18",
    "verbs": "VUA verbs",
    "mohx": "MOH-X",
    "gordon": "Gordon et al.",
    "raw": "VUA-20 as raw text",
}
_MAIN_POS = ("VERB", "NOUN", "ADJ", "ADV", "ADP")

WordLocation = tuple[int, int]  # A sentence's index, and a word's index in it.


@dataclass(frozen=True)
class EvaluationSet:
    """A test set. `locations` gives the position in `inputs` of each labelled `gold` word."""

    name: str
    gold: list[Sentence]
    inputs: list[Sentence]
    locations: list[dict[int, WordLocation]]


def load_evaluation_sets(
    names: Sequence[str], limit: int | None, data: public.DataDirectory
) -> list[EvaluationSet]:
    """Return a test set for each distinct name in `names`: a key of `TEST_SETS` or a file's path.

    `limit`, if given, is the number of labelled words to sample per set. `data` is the directory of
    public data. Raise `MetaphorError` if a name is unknown or a file is invalid.
    """
    vua20 = cache(lambda: public.load_vua20_sentences("test", data))
    sets = []
    for name in dict.fromkeys(names):
        if name in ("vua20", "verbs", "raw"):
            words: Literal["verb", "all_pos"] = "verb" if name == "verbs" else "all_pos"
            gold = public.filter_scored_labels(vua20(), "test", words, data)
            if name == "verbs":  # Override the automatic POS tags.
                gold = [replace(item, pos=dict.fromkeys(item.labels, "VERB")) for item in gold]
        elif name == "vua18":
            gold = list(public.load_vua18_sentences("test", data).values())
        elif name == "mohx":
            gold = public.load_mohx_sentences(data)
        elif name == "gordon":
            gold = [label_all_words(item) for item in load_gordon_phrases("test", data)[0]]
        elif Path(name).expanduser().is_file():
            gold = read_labelled_words(Path(name))
        else:
            choices = ", ".join([*TEST_SETS, FILM_REVIEWS])
            raise MetaphorError(f"`{name}` is neither a file nor one of {choices}.")
        gold = sample_labels(gold, limit)
        if name == "raw":  # Sentences without targets are part of the running text too.
            inputs, locations = resplit_sentences(gold)
        else:
            inputs = gold = [sentence for sentence in gold if sentence.labels]
            locations = [{i: (row, i) for i in item.labels} for row, item in enumerate(gold)]
        sets.append(EvaluationSet(TEST_SETS.get(name, Path(name).name), gold, inputs, locations))
    return sets


def evaluate_detection(
    detector: Detector, sets: Sequence[EvaluationSet], on_progress: OnProgress | None = None
) -> dict[str, Any]:
    """Return the JSON report of `detector` on `sets`, at `detector.threshold`.

    `on_progress` is called with the completed fraction.
    """
    # The sets overlap, and one call encodes each distinct sentence once.
    sentences = [sentence for test_set in sets for sentence in test_set.inputs]
    scored = iter(detector.predictor.score(sentences, on_progress))
    rows = []
    for test_set in sets:
        set_scores = list(islice(scored, len(test_set.inputs)))
        scores = [
            {index: set_scores[n][i] for index, (n, i) in locations.items()}
            for locations in test_set.locations
        ]
        for part, gold, part_scores in _iter_subsets(test_set.gold, scores):
            measures = compute_detection_scores(gold, part_scores, detector.threshold)
            rows.append({"set": test_set.name, "part": part, **asdict(measures)})
    return build_report(detector.config, threshold=detector.threshold, rows=rows)


def _iter_subsets(
    gold: list[Sentence], scores: Scores
) -> Iterator[tuple[str, list[Sentence], Scores]]:
    yield "all", gold, scores
    genres = sorted({sentence.genre for sentence in gold})
    for genre in genres if len(genres) > 1 else ():
        indices = [row for row, sentence in enumerate(gold) if sentence.genre == genre]
        yield genre, [gold[row] for row in indices], [scores[row] for row in indices]
    groups = [{index: _get_pos_group(item, index) for index in item.labels} for item in gold]
    tags = Counter(tag for group in groups for tag in group.values())
    for tag in (*_MAIN_POS, "other POS"):
        if 0 < tags[tag] < tags.total():
            selections = ([index for index in group if group[index] == tag] for group in groups)
            parts = list(map(Sentence.select_labels, gold, selections, strict=True))
            yield tag, parts, scores


def _get_pos_group(sentence: Sentence, position: int) -> str:
    tag = sentence.pos.get(position, "")
    return tag if tag in _MAIN_POS else "other POS"


def resplit_sentences(
    sentences: Sequence[Sentence],
) -> tuple[list[Sentence], list[dict[int, WordLocation]]]:
    """Join the `sentences` of each text, and split them again as `Detector.predict` does.

    Return the new sentences that have labels and, for each old sentence, a mapping from the index
    of each labelled word to its new location.
    """
    texts: dict[str, list[int]] = defaultdict(list)
    for sentence_index, sentence in enumerate(sentences):
        texts[sentence.text_id].append(sentence_index)
    inputs: list[Sentence] = []
    locations: list[dict[int, WordLocation]] = [{} for _ in sentences]
    for sentence_indices in texts.values():
        text, labelled = "", []
        for sentence_index in sentence_indices:
            prose, spans = render_sentence(sentences[sentence_index].words)
            for word_index, (start, end) in enumerate(pairwise([0, *(end for _, end in spans)])):
                if word_index in sentences[sentence_index].labels:
                    labelled.append((len(text), sentence_index, word_index))
                text += prose[start:end].replace("'", "’")
        pending = deque(sorted(labelled))
        for words in split_sentences(text):
            labels = {}
            for position, word in enumerate(words):
                while pending and pending[0][0] < word.end:
                    _, sentence_index, word_index = pending.popleft()
                    locations[sentence_index][word_index] = (len(inputs), position)
                    labels[position] = sentences[sentence_index].labels[word_index]
            if labels:
                inputs.append(Sentence([word.text for word in words], labels))
    return inputs, locations
