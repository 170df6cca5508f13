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
    register_post_import_hook(_wrap_pipeline, "transformers.pipelines.base")
    register_post_import_hook(lambda _: import_module(".trainer", __package__), "transformers.trainer")


def is_ours(*objects: object) -> bool:
    """Whether any is an instance of one of this package's classes. Others keep the library's behaviour."""
    return any(cls.__module__.startswith("semsum.") for each in objects for cls in type(each).__mro__)


def _wrap_pipeline(base: Any) -> None:
    """The library's class, since ours may be half imported by now."""

    def push(original: Callable[..., Any], pipeline: Any, args: Any, kwargs: Any) -> Any:
        if is_ours(pipeline):
            return _from_saving("push_to_hub")(original, pipeline, args, kwargs)
        return original(*args, **kwargs)

    wrap_function_wrapper(base.Pipeline, "push_to_hub", push)


def _from_saving(name: str) -> Callable[..., Any]:
    """Imported on first use: most programs save nothing."""
    return lambda *call: getattr(import_module(".saving", __package__), name)(*call)
