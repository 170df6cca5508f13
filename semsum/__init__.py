"""Turn a sentence into a headline. Importing this package registers it with Transformers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wrapt import register_post_import_hook

from .checkpoints import DEFAULT_MODEL, checkpoint

if TYPE_CHECKING:
    from .modeling.configuration_acabs import ACAbsConfig
    from .modeling.configuration_semsum import SemSumConfig
    from .modeling.modeling_acabs import ACAbsForConditionalGeneration
    from .modeling.modeling_semsum import SemSumForConditionalGeneration
    from .tokenization.tokenization_semsum import SemSumTokenizer
    from .trainers.actor_critic import ActorCriticTrainer
    from .trainers.actor_critic_arguments import ActorCriticTrainingArguments

__all__ = [
    "DEFAULT_MODEL",
    "ACAbsConfig",
    "ACAbsForConditionalGeneration",
    "ActorCriticTrainer",
    "ActorCriticTrainingArguments",
    "SemSumConfig",
    "SemSumForConditionalGeneration",
    "SemSumTokenizer",
    "checkpoint",
]

# Loaded on first use: torch takes seconds to import, and `--help` and scoring do not need it.
_LAZY_EXPORTS = {
    "ACAbsConfig": ".modeling.configuration_acabs",
    "ACAbsForConditionalGeneration": ".modeling.modeling_acabs",
    "ActorCriticTrainer": ".trainers.actor_critic",
    "ActorCriticTrainingArguments": ".trainers.actor_critic_arguments",
    "SemSumConfig": ".modeling.configuration_semsum",
    "SemSumForConditionalGeneration": ".modeling.modeling_semsum",
    "SemSumTokenizer": ".tokenization.tokenization_semsum",
}


def __getattr__(name: str) -> Any:
    if name not in _LAZY_EXPORTS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY_EXPORTS[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


register_post_import_hook(lambda _: import_module(".registration", __name__), "transformers")
