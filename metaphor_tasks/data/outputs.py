"""Helpers for what commands write: directories, templates, format versions and Hub uploads."""

import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from metaphor_metrics.errors import MetaphorError, summarize_error

if TYPE_CHECKING:
    from jinja2 import Environment

HUB_ID = re.compile(r"\w[\w.-]*/[\w.-]+")


@contextmanager
def create_output_directory(path: Path) -> Iterator[Path]:
    """Yield a temporary directory whose entries move to the directory `path` if the block succeeds.

    Raise `MetaphorError` if `path` is not empty, is in use, or cannot be written.
    """
    temporary_directory = path / ".unfinished"  # Inside, since `path` may be a mount point.
    try:
        with ExitStack() as cleanup:
            if not path.exists():
                cleanup.callback(_remove_if_empty, path)
            elif temporary_directory.exists():
                raise MetaphorError(
                    f"Another run is writing {path}, or was killed. If it has ended, "
                    f"delete {temporary_directory}."
                )
            elif not path.is_dir() or any(path.iterdir()):
                raise MetaphorError(f"{path} exists and is not an empty directory. Choose another.")
            temporary_directory.mkdir(parents=True)
            cleanup.callback(shutil.rmtree, temporary_directory, ignore_errors=True)
            yield temporary_directory
            for entry in temporary_directory.iterdir():
                entry.rename(path / entry.name)
    except OSError as error:
        raise MetaphorError(f"Could not make {path}: {error}") from None


def _remove_if_empty(path: Path) -> None:
    with suppress(OSError):
        path.rmdir()


def create_template_environment(package: str, directory: str, **settings: Any) -> Environment:
    """Return a Jinja environment for the templates in `directory` of `package`.

    It escapes HTML and rejects undefined variables, unless `settings` override those options.
    """
    from jinja2 import Environment, PackageLoader, StrictUndefined  # Most commands need none.

    settings = {"autoescape": True, "undefined": StrictUndefined, **settings}
    return Environment(loader=PackageLoader(package, directory), **settings)


def check_version(location: object, field: str, version: object, max_version: int) -> None:
    """Raise `MetaphorError` unless the stored `version` is an integer from 1 to `max_version`.

    The message names the file at `location` and the version's `field`, such as `log format`.
    """
    if type(version) is not int or version < 1:  # Unlike `isinstance`, this rejects `True`.
        raise MetaphorError(
            f"{location} has no valid {field}: expected an integer from 1 to {max_version}, "
            f"got {version!r}."
        )
    if version > max_version:
        raise MetaphorError(
            f"{location} has {field} {version}, and this release reads {max_version}. "
            "Upgrade metaphor-tasks."
        )


def validate_repo_id(repo_id: str) -> None:
    """Raise `MetaphorError` unless `repo_id` has the form OWNER/NAME."""
    if not HUB_ID.fullmatch(repo_id):
        raise MetaphorError(f"`{repo_id}` is not a Hub id, which has the form OWNER/NAME.")


def push_directory(directory: Path, repo_id: str, repo_type: Literal["dataset", "model"]) -> None:
    """Upload `directory` to the `repo_type` repository `repo_id`, which is private if it is new.

    Raise `MetaphorError` if the upload fails.
    """
    from huggingface_hub import HfApi

    try:
        api = HfApi()
        api.create_repo(repo_id, repo_type=repo_type, private=True, exist_ok=True)
        api.upload_folder(repo_id=repo_id, repo_type=repo_type, folder_path=directory)
    except Exception as error:  # The client's network errors share no base class.
        raise MetaphorError(
            f"Could not push to {repo_id}. The local files are unchanged: "
            f"{summarize_error(error)}\nCheck the network, and `hf auth login`."
        ) from error
