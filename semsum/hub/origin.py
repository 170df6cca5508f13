"""Remembers where a model was loaded from, so that saving it can bring its tokenizer along."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from transformers import AutoConfig, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from .files import TOKENIZER_CONFIG

# Not `token`, which would then be pickled with the model.
_OPTIONS = ("cache_dir", "local_files_only", "revision", "subfolder")
_SIZES = ("model_type", "vocab_size", "num_edge_labels")


class Origin(NamedTuple):
    location: str
    is_local: bool
    options: dict[str, Any]


def from_pretrained(load: Callable[..., Any], _: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    loaded = load(*args, **kwargs)
    if name := args[0] if args else kwargs["pretrained_model_name_or_path"]:
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        is_local = os.path.exists(name)
        options = {key: kwargs[key] for key in _OPTIONS if kwargs.get(key)}
        model._origin = Origin(os.path.abspath(name) if is_local else name, is_local, options)
    return loaded


def hub_origin(model: PreTrainedModel) -> str | None:
    origin = getattr(model, "_origin", None)
    return origin.location if origin and not origin.is_local else None


def original_tokenizer(model: PreTrainedModel) -> PreTrainedTokenizerBase | None:
    """None for a new model, or for one whose vocabulary or edge labels have changed in number."""
    origin = getattr(model, "_origin", None)
    if origin is None:
        return None
    location, is_local, options = origin
    if is_local and not Path(location, options.get("subfolder", ""), TOKENIZER_CONFIG).exists():
        return None
    config = AutoConfig.from_pretrained(location, trust_remote_code=False, **options)
    if any(getattr(config, key, None) != getattr(model.config, key, None) for key in _SIZES):
        return None
    return AutoTokenizer.from_pretrained(location, trust_remote_code=False, **options)
