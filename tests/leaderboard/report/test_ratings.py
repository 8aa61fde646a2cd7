from types import SimpleNamespace

import pytest

from metaphor_leaderboard.report import semantics
from metaphor_leaderboard.report.semantics import (
    RatingItem,
    compare_ratings,
    read_ratings,
    sample_rating_items,
)
from metaphor_tasks.errors import MetaphorError
from metaphor_tasks.signature import Signature


def test_the_papers_ratings_give_the_papers_figures():
    gap = compare_ratings([1] + [2] * 24, [0] * 11 + [1] * 7 + [2] * 7)
    assert gap.value == pytest.approx(1.12)
    assert gap.p == pytest.approx(1.05e-6, rel=0.01)
    assert (gap.low, gap.high) == pytest.approx((0.76, 1.44))


def test_a_sheet_has_the_keys_that_the_first_release_gave_it(monkeypatch):
    monkeypatch.setattr(semantics, "_select_spatial_runs", dict)
    monkeypatch.setattr(semantics, "_parse_replies", lambda result, number: [f"Meaning {number}."])
    result = SimpleNamespace(
        name="m",
        signature=Signature.parse(
            "task:metaphor_spatial|version:1|data:starter@0123456789|items:all-500"
            "|prompt:1@abcdef0123|embedder:e@1"
        ),
        docs=[{"id": f"i{n}", "metaphor": "x"} for n in range(500)],
        scores=[{"plane_distance": n * 7 % 500} for n in range(500)],
    )
    sampled = sample_rating_items({"m": result})
    assert [(key, item.is_near) for key, item in sampled.items()][:3] == [
        ("v1-08aa70ca27", False),
        ("v1-08c4ae0f1a", False),
        ("v1-08e14b81cb", True),
    ]
    assert (len(sampled), max(sampled)) == (50, "v1-f22f18da13")


def test_ratings_read_as_spreadsheets_and_r_write_them(tmp_path):
    cells, path = ["2.00", "2,0", "1E+00", "NA", "0", "0.0", "1", ""], tmp_path / "filled.tsv"
    items = {f"v1-{n}": RatingItem("m", n < 4, {"metaphor": ""}) for n in range(len(cells))}
    path.write_text("key\trating\n" + "".join(f"v1-{n}\t{c}\n" for n, c in enumerate(cells)))
    assert list(read_ratings(path, items).rows[0].values())[:4] == ["m", "0, 1, 2", "2, 1, 0", 2]
    path.write_text("key\trating\nv1-0\t1.5\n")
    with pytest.raises(MetaphorError, match=r"line 2: `rating` must be 0, 1 or 2, not '1\.5'"):
        read_ratings(path, items)
