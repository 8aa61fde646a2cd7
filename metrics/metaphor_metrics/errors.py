"""Exceptions for errors that a user can fix, and helpers that build their messages."""

from importlib.util import find_spec

_SMALL_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class MetaphorError(Exception):
    """Bad input, a bad option or missing data. The message names the cause and the fix."""


class MetricError(MetaphorError, ValueError):
    """Invalid input to a metric, or an embedder or word vectors that cannot be used."""


def require_extra(extra: str, feature: str, *modules: str) -> None:
    """Raise `MetaphorError` with the install command of `extra` if one of `modules` is missing.

    Nothing is imported. `feature` is the subject of the message, such as "Training".
    """
    if missing_modules := [module for module in modules if find_spec(module) is None]:
        raise MetaphorError(
            f"{feature} needs the extra `{extra}` (not installed: {', '.join(missing_modules)}). "
            f"In a clone of metaphor-tasks, run: pip install '.[{extra}]'"
        )


def add_option_hint(cause: Exception, option: str, alternative: str) -> MetricError:
    """Return a `MetricError` with the message of `cause`, and a hint on how to set `option`.

    The hint suggests a small model, or the value that the phrase `alternative` describes.
    """
    return MetricError(
        f"{cause}\nTo use something else, set {option.upper()}={_SMALL_MODEL} or {alternative}. "
        f"""With lm_eval, --metadata '{{"{option}": "{_SMALL_MODEL}"}}' does the same."""
    )


def summarize_error(error: BaseException) -> str:
    """Return the first line of `error`'s message, or its type's name if the message is empty."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
