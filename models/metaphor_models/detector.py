"""The public entry point: find metaphors, with their offsets, in raw text."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from metaphor_models.distribution import iter_chunks
from metaphor_models.domains.mapper import Mapper, TaggerMapper
from metaphor_models.domains.phrase import ROLES, Domains, Phrase
from metaphor_models.inference.backends import load_predictor, require_torch
from metaphor_models.inference.encoding import TOPIC_RADIUS
from metaphor_models.inference.model_files import read_config
from metaphor_models.inference.predictor import OnProgress, Outputs
from metaphor_models.metaphor import Metaphor, Topic, join_phrases
from metaphor_models.options import Options
from metaphor_models.text.grammar import is_content_word, lemmatize
from metaphor_models.text.rendering import clean_words
from metaphor_models.text.splitting import Sentence, Word, is_word, split_sentences
from metaphor_tasks.data.outputs import validate_repo_id
from metaphor_tasks.errors import MetaphorError

logger = logging.getLogger(__name__)

_CHUNK_WORDS = 20_000  # Large enough to fill equal-length batches, with bounded memory.


class Detector:
    """A trained model. A word whose probability reaches `threshold` is a metaphor.

    Only the options are pickled, so each process loads its own copy of the model.

    Attributes:
        options: The loading options. `str(options)` is the signature that outputs store.
        config: The fields of the model's `config.json`.
        predictor: The model that scores words.
        mapper: The model that predicts domains, if any.
    """

    def __init__(self, options: Options) -> None:
        """Load the models that `options` specify. Raise `MetaphorError` if one cannot be loaded."""
        backend = options.backend
        self.options, self.predictor = options, load_predictor(options.detector, backend)
        self.config, self.device = read_config(options.detector), self.predictor.device
        self._check_min_novelty(options.min_novelty)
        self.mapper: Mapper | None = None
        if options.uses_domain_heads:
            self.mapper = TaggerMapper(self.predictor.settings)
        elif options.domain_model:
            require_torch("A separate domain model, which your own sources and targets also use,")
            from metaphor_models.domains.linear_mapper import load_mapper

            self.mapper = load_mapper(options.domain_model, backend.device, options.user_labels)
        if self.config.get("per_target") and (self.config["mip"] or self.config["spv"]):
            logger.warning(
                "This per-target model reads POS tags, which plain text lacks. Every word is "
                "given the tag X, so it may do worse than in `metaphor evaluate`."
            )

    @classmethod
    def from_pretrained(cls, name: str | Path | None = None, **options: Any) -> Self:
        """Load a detector.

        Args:
            name: A directory or a Hub id. By default, a bundled model.
            **options: The fields of `Options`, such as `size`, `domains` and `threshold`.

        Returns:
            The detector.

        Raises:
            MetaphorError: An option is invalid, or a model cannot be loaded.
        """
        return cls(Options(model=name, **options))

    def __reduce__(self) -> tuple[Callable[[Options], Self], tuple[Options]]:
        return type(self), (self.options,)

    @property
    def threshold(self) -> float:
        """The minimum score of a metaphor. The `threshold` argument of `predict` overrides it."""
        threshold = self.options.threshold
        return float(self.config["threshold"]) if threshold is None else threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self.options = self.options.with_overrides(threshold=value)

    def predict(self, texts: Iterable[str], **options: Any) -> list[list[Metaphor]]:
        """Find the metaphors of each of `texts`, in order.

        Args:
            texts: Raw texts of any length.
            **options: The keywords of `predict_tokenized`.

        Returns:
            A list of metaphors for each text.

        Raises:
            TypeError: `texts` is a single string, or has an item that is not a string.
            MetaphorError: An option is invalid, as in `predict_tokenized`.
        """
        texts = _check_strings(texts, "predict takes a list of texts, such as predict([text])")
        return self.predict_tokenized(texts, map(split_sentences, texts), **options)

    def predict_tokenized(
        self,
        texts: Sequence[str],
        sentences: Iterable[Iterable[list[Word]]],
        *,
        threshold: float | None = None,
        content_only: bool | None = None,
        min_novelty: float | None = None,
        phrases: bool | None = None,
        on_progress: OnProgress | None = None,
    ) -> list[list[Metaphor]]:
        """Find the metaphors of texts that are already split into sentences and words.

        Args:
            texts: The texts.
            sentences: For each text, its sentences, whose words have offsets into it.
            threshold: The minimum score. This and the next three override `self.options`.
            content_only: Whether to leave out function words.
            min_novelty: The minimum novelty to report.
            phrases: Whether to join the words of one metaphor into a span.
            on_progress: Called with the fraction of the work that is done.

        Returns:
            A list of metaphors for each text.

        Raises:
            MetaphorError: An option is out of range, or `min_novelty` is set and the model has no
                novelty head.
        """
        options = self.options.with_overrides(
            threshold=self.threshold if threshold is None else threshold,
            content_only=content_only,
            min_novelty=min_novelty,
            phrases=phrases,
        )
        self._check_min_novelty(options.min_novelty)
        indexed = ((i, words) for i, text in enumerate(sentences) for words in text if words)
        metaphors: list[list[Metaphor]] = [[] for _ in texts]
        report_progress = on_progress or (lambda _: None)
        done_size, chunk_size, total_size = 0, 0, sum(map(len, texts))

        def report_chunk_progress(fraction: float) -> None:
            report_progress((done_size + fraction * chunk_size) / total_size)

        for chunk in iter_chunks(indexed, lambda item: len(item[1]), _CHUNK_WORDS):
            chunk_sentences = [words for _, words in chunk]
            sentence_texts = [texts[i][words[0].start : words[-1].end] for i, words in chunk]
            chunk_size = sum(map(len, sentence_texts))
            chunk_metaphors = self._find_metaphors(
                chunk_sentences, sentence_texts, options, report_chunk_progress
            )
            for (index, words), sentence_metaphors in zip(chunk, chunk_metaphors, strict=True):
                if options.phrases:
                    sentence_metaphors = join_phrases(texts[index], sentence_metaphors, [words])
                metaphors[index] += sentence_metaphors
            done_size += chunk_size
        report_progress(1.0)
        return metaphors

    def domains(self, text: str, start: int, end: int) -> Domains:
        """Return the domains of the metaphor from offset `start` to offset `end` of `text`.

        Raise `MetaphorError` if the span has no word, or the detector has `domains=False`.
        """
        if self.mapper is None:
            raise MetaphorError("This detector was loaded with domains=False.")
        if 0 <= start < end <= len(text):
            for words in split_sentences(text):
                if phrase := Phrase.from_offsets(words, start, end):
                    return self.mapper.predict_domains(*self.predict_phrases([phrase]))[0]
        raise MetaphorError(f"There is no word from offset {start} to {end} of the text.")

    def predict_phrases(self, phrases: Sequence[Phrase]) -> tuple[list[Phrase], Outputs]:
        """Run the detector on the sentences that contain `phrases`.

        Returns:
            Copies of `phrases` with the predicted `topic`, and each head's outputs. The outputs
            have one row per phrase, which is that of the phrase's first word.
        """
        if not phrases:
            return [], {}
        sentences = list(dict.fromkeys(phrase.words for phrase in phrases))
        offsets = dict(zip(sentences, accumulate(map(len, sentences), initial=0), strict=False))
        rows = [offsets[phrase.words] + phrase.start for phrase in phrases]
        outputs = {head: array[rows] for head, array in self.predictor.predict(sentences).items()}
        return _add_topics(phrases, outputs), outputs

    def score_words(self, sentences: Iterable[Sequence[str]]) -> list[list[float]]:
        """Return each word's probability of being a metaphor, for `sentences` of split words.

        Raise `TypeError` if a sentence is not a list of strings.
        """
        usage = "score_words takes lists of words, such as score_words([sentence.split()])"
        split = (Sentence(_check_strings(words, usage)) for words in sentences)
        return [
            list(scores.values())
            for chunk in iter_chunks(split, lambda sentence: len(sentence.words), _CHUNK_WORDS)
            for scores in self.predictor.score(chunk)
        ]

    def save_pretrained(self, directory: str | Path) -> None:
        """Write a self-contained model, for Transformers' pipeline, into `directory`.

        Raise `MetaphorError` if `directory` is non-empty or unwritable, or if the model is
        per-target or has a frame encoder. This needs the extra `hf`.
        """
        require_torch("Saving a detector")
        from metaphor_models.publishing import save_detector

        save_detector(self.options.detector, self.threshold, Path(directory).expanduser())

    def push_to_hub(self, repo_id: str) -> None:
        """Upload the output of `save_pretrained` to `repo_id`. A new repository is private.

        Raise `MetaphorError` if `repo_id` is not OWNER/NAME, or saving or uploading fails.
        """
        validate_repo_id(repo_id)
        with TemporaryDirectory() as directory:
            self.save_pretrained(directory)
            from metaphor_models.publishing import push_model

            push_model(Path(directory), repo_id)

    def _find_metaphors(
        self,
        sentences: Sequence[list[Word]],
        sentence_texts: Sequence[str],
        options: Options,
        on_progress: OnProgress,
    ) -> list[list[Metaphor]]:
        """Return the metaphors that pass the filters in `options`, for each of `sentences`.

        `sentence_texts` has each sentence's text. `on_progress` is called with the fraction done.
        """
        forms = [[word.text for word in words] for words in sentences]
        outputs, settings = self.predictor.predict(forms, on_progress), self.predictor.settings
        is_candidate = outputs["metaphor"].astype(float) >= (options.threshold or 0)
        if "novelty" in outputs:
            novelty = outputs["novelty"].astype(float).clip(-1, 1).round(3)
            is_candidate &= novelty >= (-1 if options.min_novelty is None else options.min_novelty)
        locations = list(_select_words(sentences, is_candidate.tolist(), options.content_only))
        rows = [row for row, _, _ in locations]
        cleaned = {i: tuple(clean_words(forms[i])) for i in {i for _, i, _ in locations}}
        selected = {head: outputs[head][rows] for head in ("topic", *ROLES) if head in outputs}
        phrases = _add_topics([Phrase(cleaned[i], j, j + 1) for _, i, j in locations], selected)
        domains = self.mapper.predict_domains(phrases, selected) if self.mapper else None

        def describe_word(word: str, row: int) -> dict[str, Any]:
            tag = settings.labels["pos"][outputs["pos"][row].argmax()]
            lemma = lemmatize(word, tag, settings.lemma_rules)
            return {"lemma": lemma, "pos": tag, "novelty": float(novelty[row])}

        metaphors: list[list[Metaphor]] = [[] for _ in sentences]
        for number, (row, index, position) in enumerate(locations):
            phrase = phrases[number]
            words, score = sentences[index], float(outputs["metaphor"][row])
            fields = describe_word(phrase.words[position], row) if "pos" in outputs else {}
            if phrase.topic is not None:
                topic = describe_word(phrase.words[phrase.topic], row - position + phrase.topic)
                fields["topic"] = Topic(*words[phrase.topic], topic["lemma"])
            fields |= vars(domains[number]) if domains else {}
            metaphor = Metaphor(*words[position], score, sentence_texts[index], **fields)
            metaphors[index].append(metaphor)
        return metaphors

    def _check_min_novelty(self, min_novelty: float | None) -> None:
        if min_novelty is not None and not self.predictor.settings.labels:
            raise MetaphorError("This model gives no novelty, so leave out --min-novelty.")


def _select_words(
    sentences: Sequence[list[Word]], is_candidate: Sequence[bool], content_only: bool
) -> Iterator[tuple[int, int, int]]:
    """Yield `(row, sentence index, word index)` for each word of `sentences` to report.

    `is_candidate` has a flag for every word of all sentences, and `row` is an index into it.
    Punctuation is skipped, and so are function words if `content_only` is set.
    """
    words = ((i, j, word) for i, words in enumerate(sentences) for j, word in enumerate(words))
    for row, (index, position, word) in enumerate(words):
        is_metaphor = is_candidate[row] and not word.is_punctuation
        if is_metaphor and (not content_only or is_content_word(word.text)):
            yield row, index, position


def _add_topics(phrases: Sequence[Phrase], outputs: Outputs) -> list[Phrase]:
    """Return copies of `phrases` with `topic` set to the word with the highest topic logit.

    `outputs` has a row per phrase. If it has no `topic` head, the phrases are unchanged.
    """
    if "topic" not in outputs:
        return list(phrases)
    with_topics = []
    rankings = np.argsort(-outputs["topic"], axis=1, kind="stable") - TOPIC_RADIUS
    for phrase, offsets in zip(phrases, rankings.tolist(), strict=True):
        words, start = phrase.words, phrase.start
        indices = (start + offset for offset in offsets if 0 <= start + offset < len(words))
        topic = next(index for index in indices if index == start or is_word(words[index]))
        with_topics.append(replace(phrase, topic=None if topic == start else topic))
    return with_topics


def _check_strings(items: Iterable[str], usage: str) -> list[str]:
    if isinstance(items, str):
        raise TypeError(f"{usage}, not a string.")
    strings = list(items)
    for index, item in enumerate(strings):
        if not isinstance(item, str):
            raise TypeError(f"{usage}: item {index} is {type(item).__name__}, not str.")
    return strings
