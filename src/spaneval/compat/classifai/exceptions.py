"""The base error of `classifai.exceptions`."""

from typing import Any

from spaneval.core.exceptions import SpanEvalError


class ClassifaiError(SpanEvalError):
    """A failure with a `message`, a stable `code` and a `context` of details."""

    code = "classifai_error"

    def __init__(self, message: str, code: str | None = None, context: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.message, self.code, self.context = message, code or self.code, context or {}

    def to_dict(self) -> dict[str, Any]:
        """The code as `error`, the message as `detail`, and the context if there is one."""
        return {"error": self.code, "detail": self.message} | ({"context": self.context} if self.context else {})
