"""The corpora that no task reads and that evaluate the tagger: the film reviews and MOH-X."""

import re
from pathlib import Path

from metaphor_tasks.data.item_files import Item
from metaphor_tasks.data.sources import DataDirectory, load_frozen_table, read_data_csv

_MARKED_SPAN = re.compile(r'<node type="([^"]+)">(.*?)</node>', re.DOTALL)


def load_film_reviews(data: DataDirectory = None) -> list[Item]:
    """Return the reviews of Fuoli et al. (2025) in `data`, each with `id`, `text` and `spans`.

    A span marks a metaphor, often a phrase, and has `start`, `end` and `creative`.
    """
    reviews = []
    for row in read_data_csv("film_reviews/metaphor_dataset.csv", data):
        # The `plain` column sometimes differs from the marked-up one, so it is not used.
        text, *parts = _MARKED_SPAN.split(row["metaphor_tagged_text_with_type"])
        spans = []
        for label, words, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            is_creative = label == "Creative Use of Metaphor"
            spans.append({"start": len(text), "end": len(text + words), "creative": is_creative})
            text += words + after
        reviews.append({"id": row["textid"], "text": text, "spans": spans})
    return reviews


def write_reviews(output_directory: Path, data: DataDirectory = None) -> int:
    """Write the reviews in `data` to the existing `output_directory`, and return their count.

    The files are `negative/01.txt`, `positive/02.txt` and so on. The corpus has no ratings, so the
    sentiment is model-labelled from each review's closing lines.
    """
    reviews = load_film_reviews(data)
    for number, review in enumerate(reviews, start=1):
        sentiment = load_frozen_table("review_sentiments")[review["id"]]["sentiment"]
        path = output_directory / sentiment / f"{number:02}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_text(review["text"], "utf-8", newline="")
    return len(reviews)


def load_mohx(data: DataDirectory = None) -> list[Item]:
    """Return the sentences of MOH-X (Mohammad, Shutova and Turney, 2016) in `data`.

    Each has `words`, `position` (the verb's index) and `label` (1 for a metaphor).
    """
    return [
        {
            "words": row["sentence"].split(),
            "position": int(row["verb_idx"]),
            "label": int(row["label"]),
        }
        for row in read_data_csv("mohx/MOH-X_formatted_svo_cleaned.csv", data)
    ]
