"""Saving a model with its code, and refusing to load a damaged one."""

import copy
import os
from json import JSONDecodeError
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import GenerationConfig, PreTrainedConfig, PreTrainedModel
from transformers.utils import (
    CONFIG_NAME,
    GENERATION_CONFIG_NAME,
    SAFE_WEIGHTS_INDEX_NAME,
    SAFE_WEIGHTS_NAME,
    cached_file,
)

from .checkpoint_format import check_weights, read_settings, reading
from .lora import merged_weights, without_tying_advice

_LOCATION_OPTIONS = ("cache_dir", "local_files_only", "proxies", "revision", "subfolder", "token")
_NAMES_SHOWN = 3


class CheckpointModel(PreTrainedModel):
    _auto_class = "AutoModelForSeq2SeqLM"  # makes save_pretrained copy this package's files

    def save_pretrained(self, *args: Any, **kwargs: Any) -> None:
        def reference(cls: type) -> str:
            return f"{cls.__module__.rpartition('.')[2]}.{cls.__name__}"

        # The library records one Auto class only.
        self.config.auto_map = {
            "AutoModel": reference(type(self)),
            "AutoModelForSeq2SeqLM": reference(type(self)),
        }
        for name in self.config.sub_configs:  # the library clears this local path at the top level only
            getattr(self.config, name).name_or_path = ""
        super().save_pretrained(*args, **kwargs)

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str] | None, *args: Any, **kwargs: Any
    ) -> Any:
        """
        As the library's, but a damaged file is an error that names it, and so is a missing tensor.

        Tensors that a subclass or a changed config adds start at random, with the library's warning.
        """
        name = pretrained_model_name_or_path
        if name is None:
            return super().from_pretrained(None, *args, **kwargs)
        options = {key: kwargs[key] for key in _LOCATION_OPTIONS if key in kwargs}
        whole = _with_backbone(cls, name, kwargs, options)
        reporting = {"output_loading_info": True, "ignore_mismatched_sizes": True}
        try:
            with without_tying_advice():
                model, report = super().from_pretrained(
                    None if whole else name, *args, **(whole or kwargs) | reporting
                )
        except (SafetensorError, JSONDecodeError, UnicodeDecodeError):  # these name no file
            for file in _weight_files(name, options):
                check_weights(file)
            raise
        if whole:
            model.name_or_path = model.config.name_or_path = os.fspath(name)
        if not kwargs.get("ignore_mismatched_sizes"):
            # A caller who asks for the report is told of missing tensors there.
            absent = [] if kwargs.get("output_loading_info") else report["missing_keys"]
            absent = absent and sorted(_saved_tensors(cls, model.name_or_path, options) & set(absent))
            _check_tensors(name, options, absent, [key for key, *_ in report["mismatched_keys"]])
        if kwargs.get("generation_config") is None:  # the library silently decodes greedily without it
            base = model.name_or_path  # differs for an adapter
            read_settings(_required(base, GENERATION_CONFIG_NAME, options))
        if path := _find(name, "tokenizer_config.json", options):
            read_settings(path)  # AutoTokenizer reads it before any code of ours, and names no file
        return (model, report) if kwargs.get("output_loading_info") else model


def _with_backbone(
    cls: type[PreTrainedModel], name: str | os.PathLike[str], kwargs: dict[str, Any], options: dict[str, Any]
) -> dict[str, Any] | None:
    """For a LoRA checkpoint, the arguments that make the library load it as an ordinary, whole model."""
    path = _find(name, CONFIG_NAME, options)
    if not path or not (lora := read_settings(path).get("lora")):
        return None
    kwargs = dict(kwargs)
    dtypes = {key: kwargs.pop(key) for key in ("dtype", "torch_dtype") if key in kwargs}
    config = copy.deepcopy(kwargs.pop("config", None))
    if not isinstance(config, PreTrainedConfig):
        config, kwargs = cls.config_class.from_pretrained(config or name, return_unused_kwargs=True, **kwargs)
    vars(config).pop("lora", None)  # from now on it is saved whole
    if kwargs.get("generation_config") is None:
        settings = read_settings(_required(name, GENERATION_CONFIG_NAME, options))
        kwargs["generation_config"] = GenerationConfig(**settings)
    weights = merged_weights(stored_tensors(name, options), lora, options)
    return kwargs | dtypes | {"config": config, "state_dict": weights}


def stored_tensors(name: str | os.PathLike[str], options: dict[str, Any]) -> dict[str, torch.Tensor]:
    tensors: dict[str, torch.Tensor] = {}
    for path in _weight_files(name, options) or [_required(name, SAFE_WEIGHTS_NAME, options)]:
        with reading(path):
            tensors |= load_file(path)
    return tensors


def _find(name: str | os.PathLike[str], file_name: str, options: dict[str, Any]) -> Path | None:
    """A checkpoint's file, in its folder or in the Hub's cache."""
    path = cached_file(
        name,
        file_name,
        _raise_exceptions_for_missing_entries=False,
        _raise_exceptions_for_connection_errors=False,
        **options,
    )
    return Path(path) if path else None


def _required(name: str | os.PathLike[str], file_name: str, options: dict[str, Any]) -> Path:
    """If the file is missing, where it belongs, so that reading it gives an error that names it."""
    return _find(name, file_name, options) or Path(name, file_name)


def _saved_tensors(cls: type[PreTrainedModel], name: str, options: dict[str, Any]) -> set[str]:
    """The tensors of the model as it was saved, whatever the caller has added."""
    path = _find(name, CONFIG_NAME, options)
    if path is None:
        return set()
    config = cls.config_class.from_dict(read_settings(path))
    saved_class = next((base for base in cls.__mro__ if base.__name__ in (config.architectures or [])), cls)
    with torch.device("meta"):
        return set(saved_class(config).state_dict())


def _find_weights(name: str | os.PathLike[str], options: dict[str, Any]) -> Path | None:
    return _find(name, SAFE_WEIGHTS_NAME, options) or _find(name, SAFE_WEIGHTS_INDEX_NAME, options)


def _weight_files(name: str | os.PathLike[str], options: dict[str, Any]) -> list[Path]:
    path = _find_weights(name, options)
    if path is None or path.name != SAFE_WEIGHTS_INDEX_NAME:
        return [path] if path else []
    shards = sorted(set(read_settings(path)["weight_map"].values()))
    return [_find(name, shard, options) or path.with_name(shard) for shard in shards]


def _check_tensors(
    name: str | os.PathLike[str], options: dict[str, Any], absent: list[str], misshapen: list[str]
) -> None:
    for fault, keys in {"are missing": absent, "have another shape": misshapen}.items():
        if keys:
            shown = ", ".join(sorted(keys)[:_NAMES_SHOWN]) + ", ..." * (len(keys) > _NAMES_SHOWN)
            raise ValueError(
                f"{_find_weights(name, options) or name}: of the tensors that the config calls for, "
                f"{len(keys)} {fault} ({shown}). If you changed the model on purpose, "
                "from_pretrained(..., ignore_mismatched_sizes=True) starts them at random."
            )
