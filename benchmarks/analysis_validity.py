"""Measure the error rates of the tests of `metaphor stats`, and of the intervals of `agree`."""

import logging
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from scipy import stats

from metaphor_metrics.frequencies import estimate_accuracy
from metaphor_metrics.significance import ALPHA, estimate_alpha
from metaphor_models import load_tags
from metaphor_models.analysis.study import Study

app = typer.Typer()


@app.command("level")
def measure_level(
    path: Path, metadata: Path | None = None, unit: str = "document", splits: int = 400
) -> None:
    """Print how often p < 0.05 when each value of `unit` gets a random group and random years."""
    logging.disable()
    tags, rng, results = load_tags(path, metadata=metadata), np.random.default_rng(0), []
    codes, units = pd.factorize(tags.get_column(unit))
    for _ in range(splits):
        ranks = rng.permutation(len(units))[codes]
        years = 1900 + np.lexsort([np.arange(len(ranks)), ranks]).argsort()
        sides = rng.permutation(len(units))[codes] % 2
        split = replace(tags, documents=tags.documents.assign(side=sides, date=years))
        for cluster_by in dict.fromkeys([unit, "document"]):
            study = Study(split, ["source_group"], compare="side", cluster_by=cluster_by)
            rows = study.keyness.dropna(subset="p")
            p_values = {
                "any row": rows.p_holm.min(),
                "any row, by words": stats.chi2.sf(rows.log_likelihood.max(), 1) * len(rows),
                "overall rate": study.rate_differences.p.item(),
                "trend": split.fit_trend("date", cluster_by=cluster_by).p.item(),
            }
            results.append(pd.Series(p_values, name=cluster_by) < ALPHA)
    print((100 * pd.DataFrame(results).groupby(level=0).mean()).round(1))


@app.command("alpha")
def measure_alpha_coverage(samples: int = 500) -> None:
    """Print the range, over simulated coders, of the coverage of the interval of alpha."""
    rng, coverages = np.random.default_rng(0), []
    label_shares = ([0.5, 0.5], [0.9, 0.1], [0.1] * 10)
    for size, shares, alpha, coders in product(
        (8, 40, 200), label_shares, (0.4, 0.8, 0.95), (2, 3)
    ):
        is_covered = []
        for _ in range(samples):
            truth, guesses = (rng.choice(len(shares), (size, n), p=shares) for n in (1, coders))
            labels = np.where(rng.random((size, coders)) < alpha**0.5, truth, guesses)
            if estimate := estimate_alpha(labels.tolist()):
                is_covered.append(estimate.low <= alpha <= estimate.high)
        coverages.append(np.mean(is_covered))
    print(pd.Series(coverages).agg(["size", "min", "mean", "max"]).round(3))


@app.command("correction")
def measure_correction(samples: int = 400) -> None:
    """Print the corrected rate of samples of VUA-18's test words, coded with VUA's labels."""
    from metaphor_models import Detector
    from metaphor_models.corpora.public import load_vua18_sentences

    detector, sentences = (
        Detector.from_pretrained(domains=False),
        load_vua18_sentences("test", None).values(),
    )
    all_scores = detector.score_words([sentence.words for sentence in sentences])
    scores, gold = np.transpose(
        [
            (sentence_scores[index], sentence.labels[index])
            for sentence, sentence_scores in zip(sentences, all_scores, strict=True)
            for index, word in enumerate(sentence.words)
            if any(map(str.isalnum, word))
        ]
    )
    print(f"{len(gold):,} words, with {1000 * gold.mean():.1f} metaphors per 1,000")
    rng = np.random.default_rng(0)
    for threshold, size in product((detector.threshold, 0.9), (200, 1000)):
        is_marked, results = scores >= threshold, []
        for _ in range(samples):
            strata = [
                (side, len(labels), size // 2, rng.choice(labels, size // 2, replace=False).sum())
                for side, labels in ((True, gold[is_marked]), (False, gold[~is_marked]))
            ]
            total = estimate_accuracy(strata).positive_count
            is_covered = total.low <= gold.sum() <= total.high
            results.append([total.value, (total.high - total.low) / 2, is_covered])
        rate, margin, coverage = np.mean(results, 0) * [1000 / len(gold), 1000 / len(gold), 100]
        print(
            f"threshold {threshold:.2f}, tagged {1000 * is_marked.mean():.1f}, {size} coded: "
            f"{rate:.1f} ± {margin:.1f}, covered in {coverage:.1f}%"
        )


if __name__ == "__main__":
    app()
