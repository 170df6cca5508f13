"""
Connects this package to `save_pretrained`, `push_to_hub` and the Trainer.

The classes cannot call it themselves: their files are copied into checkpoints, and run without semsum.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any

from wrapt import register_post_import_hook, wrap_function_wrapper

from ..modeling.saving import CheckpointModel
from ..tokenization.tokenization_semsum import SemSumTokenizer
from . import origin


def install() -> None:
    wrap_function_wrapper(CheckpointModel, "from_pretrained", origin.from_pretrained)
    for cls in (CheckpointModel, SemSumTokenizer):
        for method in ("save_pretrained", "push_to_hub"):
            wrap_function_wrapper(cls, method, _from_saving(method))
    # These two are slow to import, so they wait until someone does.
    register_post_import_hook(_wrap_pipeline, "semsum.inference.pipeline")
    register_post_import_hook(lambda _: import_module(".trainer", __package__), "transformers.trainer")


def _wrap_pipeline(module: Any) -> None:
    wrap_function_wrapper(module.SummarizationPipeline, "push_to_hub", _from_saving("push_to_hub"))


def _from_saving(name: str) -> Callable[..., Any]:
    """Imported on first use: most programs save nothing."""
    return lambda *call: getattr(import_module(".saving", __package__), name)(*call)
