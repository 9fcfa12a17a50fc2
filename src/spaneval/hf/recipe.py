"""How a model's input was tokenised and its output decoded in the Trainer. It is saved in the model's config."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from spaneval.core.exceptions import SpanEvalError
from spaneval.support.versions import check_version

CONFIG_KEY, FORMAT_VERSION = "spaneval", 1
NO_LIMIT = 10**6  # a tokenizer that does not know its limit reports a huge one
SPLIT, JOINED = "split", "joined"


@dataclass(frozen=True)
class Recipe:
    """With a `max_length` and no `stride`, long documents were truncated. With neither, none was long."""

    max_length: int | None = None
    stride: int | None = None
    aggregation: str = "first"
    words: str | None = None  # whether the tokenizer got a corpus's words one by one, or as running text
    scheme: str | None = None
    repair: str = "conlleval"
    outside: tuple[str, ...] = ()

    @classmethod
    def of(cls, config: Any) -> "Recipe":
        """The defaults, for a model that has none."""
        saved = getattr(config, CONFIG_KEY, None) or {"format_version": FORMAT_VERSION}
        if not (isinstance(saved, dict) and isinstance(saved.get("format_version"), int)):
            raise SpanEvalError(f"{CONFIG_KEY!r} in the model's config.json is not as spaneval wrote it. Remove it.")
        check_version(saved["format_version"], FORMAT_VERSION, f"{CONFIG_KEY!r} in the model's config.json")
        return cls(**{field.name: saved[field.name] for field in fields(cls) if field.name in saved})

    def save_in(self, config: Any) -> None:
        setattr(config, CONFIG_KEY, {"format_version": FORMAT_VERSION, **asdict(self), "outside": list(self.outside)})

    @property
    def window_settings(self) -> dict[str, str]:
        """For the signature."""
        stride = "none" if self.stride is None else str(self.stride)
        return {} if self.max_length is None else {"max_length": str(self.max_length), "stride": stride}


def glues_split_words(tokenizer: Any) -> bool:
    """Whether a tokenizer that is given words one by one spells each as if it continued the one before."""
    return getattr(tokenizer, "add_prefix_space", None) is False and tokenizer.tokenize("a") != tokenizer.tokenize(" a")
