"""Write to files and terminals: errors, locks, control characters and progress bars."""

import io
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from rich.console import Console
from rich.progress import Progress

from metaphor_tasks.errors import MetaphorError

# Control codes and direction overrides, which a terminal would interpret instead of displaying.
_CONTROL_CHARACTER = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|\r(?!\n)"
)


@contextmanager
def report_write_errors(target: object, hint: str = "") -> Iterator[None]:
    """Convert an `OSError` in the block to a `MetaphorError` that names `target`.

    `hint` is appended to the message. A `BrokenPipeError` propagates unchanged.
    """
    try:
        yield
    except BrokenPipeError:  # The consumer, such as `head`, has closed the pipe.
        raise
    except OSError as error:
        cause = error.strerror or error
        raise MetaphorError(f"Cannot write {target}: {cause}. {hint}".strip()) from None


@contextmanager
def lock_output(output: Path, lock_path: Path) -> Iterator[None]:
    """Hold the lock file `lock_path` for `output`. The lock is released if the process dies.

    Raise `MetaphorError` if another process holds the lock, or the file cannot be created.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(lock_path)
    with report_write_errors(output):
        try:
            lock.acquire(timeout=0)
        except Timeout:
            raise MetaphorError(
                f"Another run is writing {output}. Wait for it, or choose another --output."
            ) from None
    try:
        yield
    finally:
        with suppress(OSError):  # Windows cannot delete an open file; there, `release` deletes it.
            lock_path.unlink()
        lock.release()


@contextmanager
def open_standard_output(hint: str = "") -> Iterator[TextIO]:
    """Yield standard output. A write error raises `MetaphorError`, ending in `hint`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(newline="")
    with report_write_errors("standard output", hint):
        try:
            yield sys.stdout
        except OSError:
            with suppress(OSError):  # Otherwise Python flushes it at exit, and reports that too.
                sys.stdout.close()
            raise


def check_temporary_directory() -> None:
    """Raise `MetaphorError` if no temporary directory is writable. `import torch` needs one."""
    with report_write_errors("a temporary file", "Make room on the disk, or set TMPDIR."):
        tempfile.gettempdir()


def escape_control_characters(text: str) -> str:
    r"""Return `text` with the characters that a terminal would interpret escaped, as in `\x1b`."""
    escaped = _CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)
    return escaped.encode(errors="backslashreplace").decode()


def create_progress_bar(is_enabled: bool = True) -> Progress:
    """Return a progress bar on standard error, shown only on a terminal and if `is_enabled`."""
    console = Console(stderr=True)
    is_visible = is_enabled and console.is_terminal
    return Progress(console=console, transient=True, redirect_stdout=False, disable=not is_visible)
