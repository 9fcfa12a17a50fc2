"""The one check of a stored format's version."""

from spaneval.core.exceptions import SpanEvalError, name_repr


def check_version(found: object, newest: int, what: str, otherwise: str | None = None) -> None:
    """Refuse `what` unless this release reads its version. `otherwise` is what a user can do instead of upgrading."""
    if found not in range(1, newest + 1):
        raise SpanEvalError(
            f"{what} has the format version {name_repr(found)}, and this spaneval reads up to {newest}. "
            f"If a newer spaneval wrote it, upgrade{f', or {otherwise}' if otherwise else ''}."
        )
