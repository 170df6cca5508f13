"""Reads a recipe, with the command line's overrides, into dataclasses."""

import os
import re
from collections.abc import Sequence
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import torch
import yaml

from .settings import checked_settings

Recipe = dict[str, Any]


class _RecipeLoader(yaml.SafeLoader):
    """YAML 1.2's scalars. In PyYAML's 1.1, `1e-4` is a string, `no` is false and `2031-03-01` a date."""

    yaml_implicit_resolvers = {
        first: [
            (tag, pattern)
            for tag, pattern in resolvers
            if not tag.endswith("timestamp") and not (tag.endswith("bool") and first not in set("tTfF"))
        ]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


_RecipeLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"\d+(\.\d*)?[eE][-+]?\d+$"), "0123456789"
)


def load_recipe(path: str | os.PathLike[str], overrides: Sequence[str] = ()) -> Recipe:
    """`overrides` are words such as `--learning_rate 1e-4 --model_config.use_copy false`."""
    recipe = _parse_yaml(Path(path).read_bytes(), str(path))
    if not isinstance(recipe, dict):
        raise ValueError(f"{path}: a recipe is a YAML mapping of keys to values.")
    for key, value in _parse_overrides(overrides):
        *parents, name = key.split(".")
        section = recipe
        for parent in parents:
            if section.get(parent) is None:
                section[parent] = {}
            section = section[parent]
            if not isinstance(section, dict):
                raise ValueError(f"--{key}: {parent} is not a mapping in this recipe. Give its whole value.")
        section[name] = value
    return _expand_variables(recipe)


def split_recipe(recipe: Recipe, *classes: type) -> list[Any]:
    """One instance of each dataclass, from the keys that it declares."""
    types = {field.name: field.type for cls in classes for field in fields(cls) if field.init}
    types |= {"resume_from_checkpoint": bool | str | None}
    recipe = {**_hardware_defaults(recipe), **recipe}
    if recipe.get("bf16") == "auto":
        recipe["bf16"] = _has_fast_bfloat16(recipe["use_cpu"])
    recipe = checked_settings(recipe, types, "the recipe")
    return [_build(cls, recipe) for cls in classes]


def _build(cls: type, recipe: Recipe) -> Any:
    declared = [field for field in fields(cls) if field.init]
    for field in declared:
        if field.name not in recipe and field.default is MISSING and field.default_factory is MISSING:
            raise ValueError(f"the recipe needs {field.name}. Add it, or pass --{field.name}.")
    return cls(**{field.name: recipe[field.name] for field in declared if field.name in recipe})


def _hardware_defaults(recipe: Recipe) -> Recipe:
    use_cpu = recipe.get("use_cpu", not torch.accelerator.is_available())
    return {"use_cpu": use_cpu, "dataloader_pin_memory": not use_cpu}


def _has_fast_bfloat16(use_cpu: bool) -> bool:
    if use_cpu:
        return torch.cpu._is_avx512_bf16_supported()
    return torch.cuda.is_available() and torch.cuda.is_bf16_supported(including_emulation=False)


def _parse_yaml(source: str | bytes, place: str) -> Any:
    try:
        return yaml.load(source, _RecipeLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"{place} is not valid YAML: {error}") from None


def _parse_overrides(words: Sequence[str]) -> list[tuple[str, Any]]:
    overrides = []
    waiting = list(words)
    while waiting:
        word = waiting.pop(0)
        if not word.startswith("--"):
            raise ValueError(f'expected --key value, but found "{word}".')
        key, has_value, value = word[2:].partition("=")
        if not has_value:
            value = "true" if not waiting or waiting[0].startswith("--") else waiting.pop(0)
        # Only lists, mappings and plain scalars are YAML: `data/#2: new.csv` stays a file's name.
        is_yaml = re.fullmatch(r"[\[{].*|[-+.\w]+", value, re.DOTALL)
        overrides.append((key.replace("-", "_"), _parse_yaml(value, word) if is_yaml else value))
    return overrides


def _expand_variables(value: Any) -> Any:
    def lookup(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise ValueError(f"the recipe uses the environment variable {match[1]}, which is not set.")
        return os.environ[match[1]]

    if isinstance(value, dict):
        return {key: _expand_variables(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand_variables(item) for item in value]
    return re.sub(r"\$\{(\w+)\}", lookup, value) if isinstance(value, str) else value
