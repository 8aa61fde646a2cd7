import pytest

from metaphor_models.corpora import public


@pytest.mark.parametrize(
    ("split", "published", "unannotated"), [("train", 6323, 438), ("val", 1550, 127)]
)
def test_vua18_excludes_unannotated_sentences(public_data, split, published, unannotated):
    sentences = public.load_vua18_sentences(split, public_data)
    unannotated_ids = {f"b1g-fragment02-{number}" for number in range(766, 1485)}
    assert len(sentences) == published - unannotated
    assert not unannotated_ids & sentences.keys()
