"""Convert the stored formats of earlier releases to the current ones, at load."""

from pathlib import Path
from typing import Any, Final

from metaphor_tasks.data.outputs import check_version

# Version 2 added span references, 3 more settings, 4 dates, 5 the system instruction's text,
# and 6 the note, the caveat and early stopping.
SUBMISSION_VERSION: Final = 6


def migrate_submission(fields: dict[str, Any], path: Path) -> dict[str, Any]:
    """Return the `fields` of the `submission.json` at `path` in the current format.

    Only `version` changes, because each format only added optional fields. Raise `MetaphorError` if
    `version` is not an integer from 1 to `SUBMISSION_VERSION`.
    """
    check_version(path, "version", fields.get("version"), SUBMISSION_VERSION)
    return fields | {"version": SUBMISSION_VERSION}
