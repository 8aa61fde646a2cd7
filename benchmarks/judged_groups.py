"""Score domain groups on marked words of speeches, poems and news, against a blind judge.

    python benchmarks/judged_groups.py

judged_groups.tsv is model-labelled. Its 300 content words were drawn as those of judged_sample.py
were, from other sentences, after the groups were fixed. From the sentence alone, and without
seeing any answer of the tagger, the judge said whether each word is a metaphor, and chose the one
or two groups that it would accept for its source and for its target.
"""

from pathlib import Path

from judged_sample import tag_judged_metaphors
from plain_metaphors import format_percentage

from metaphor_models import Detector
from metaphor_models.domains.phrase import ROLES

VERDICTS = Path(__file__).with_suffix(".tsv")


def main() -> None:
    """Print how often a group is given, and how often it is right."""
    rows, metaphors, _ = zip(
        *tag_judged_metaphors(Detector.from_pretrained(), VERDICTS), strict=True
    )
    for role in ROLES:
        groups = [getattr(metaphor, f"{role}_group") for metaphor in metaphors]
        accepted = [row.text(f"{role}_groups").split("/") for row in rows]
        is_right = [group in names for group, names in zip(groups, accepted, strict=True)]
        answered = [right for right, group in zip(is_right, groups, strict=True) if group]
        print(f"Given a {role} group:", format_percentage([group is not None for group in groups]))
        print(f"Given a right {role} group:", format_percentage(is_right))
        print(f"Right, of the {role} groups given:", format_percentage(answered))


if __name__ == "__main__":
    main()
