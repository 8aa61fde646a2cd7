"""Time the loading of generated word vectors of the default GloVe's size and format.

Usage: python benchmarks/word_vectors.py [DIRECTORY]. With a directory, the file is kept there.
"""

import gzip
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from metaphor_metrics import load_word_vectors, word_vectors

WORD_COUNT, WIDTH, DISTINCT_ROW_COUNT = 400_000, 300, 997


def main(directory: Path) -> None:
    """Write the file into `directory`, load it twice, and check the vectors."""
    rows = np.random.default_rng(0).normal(scale=0.4, size=(DISTINCT_ROW_COUNT, WIDTH)).round(5)
    lines = [" ".join(map(str, row)) for row in rows.tolist()]
    path = directory / "vectors.gz"
    with gzip.open(path, "wt", compresslevel=1) as file:
        print(WORD_COUNT, WIDTH, file=file)
        for index in range(WORD_COUNT):
            print(f"w{index}", lines[index % DISTINCT_ROW_COUNT], file=file)

    indices = np.arange(WORD_COUNT - 1, 0, -401)
    expected = rows[indices % DISTINCT_ROW_COUNT]
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    for label in ("First load, with conversion", "Later load"):
        word_vectors._load_file.cache_clear()
        start = time.process_time()
        actual = load_word_vectors(str(path)).lookup([f"w{index}" for index in indices])
        print(f"{label}: {time.process_time() - start:.1f} s of CPU time")
        np.testing.assert_allclose(actual, expected, atol=1e-6)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["METAPHOR_CACHE"] = temporary_directory
        main(Path(sys.argv[1] if sys.argv[1:] else temporary_directory))
