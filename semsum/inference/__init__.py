"""The summarization pipeline. Its exports are lazy, so that `faithfulness` loads without torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .loading import load_summarizer
    from .pipeline import SummarizationPipeline

__all__ = ["SummarizationPipeline", "load_summarizer"]

_LAZY_EXPORTS = {"SummarizationPipeline": ".pipeline", "load_summarizer": ".loading"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_EXPORTS[name], __name__), name)
