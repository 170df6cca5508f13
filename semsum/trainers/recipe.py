"""Reads a recipe, with the command line's overrides, into dataclasses."""

import os
import re
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import torch
import yaml
from transformers.integrations import INTEGRATION_TO_CALLBACK, get_available_reporting_integrations

from .settings import checked_settings, declared_types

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
    return _expand_variables(_with_overrides(_read_mapping(path), overrides))


def load_plan(path: str | os.PathLike[str], overrides: Sequence[str]) -> Recipe:
    """A script's settings. With `--rehearse`, those under `rehearsal` go before the other overrides."""
    plan = _read_mapping(path)
    rehearsal = plan.pop("rehearsal")
    if "--rehearse" in overrides:
        plan = merged(plan, rehearsal)
    return _expand_variables(_with_overrides(plan, [word for word in overrides if word != "--rehearse"]))


def merged(recipe: Recipe, changes: Recipe) -> Recipe:
    """A copy with the changes. A mapping changes only the keys that it names."""
    result = deepcopy(recipe)
    for key, value in changes.items():
        earlier = result.get(key)
        result[key] = (
            merged(earlier if isinstance(earlier, dict) else {}, value) if isinstance(value, dict) else value
        )
    return result


def _read_mapping(path: str | os.PathLike[str]) -> Recipe:
    recipe = _parse_yaml(Path(path).read_bytes(), str(path))
    if not isinstance(recipe, dict):
        raise ValueError(f"{path}: a recipe is a YAML mapping of keys to values.")
    return recipe


def _with_overrides(recipe: Recipe, overrides: Sequence[str]) -> Recipe:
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
    return recipe


def split_recipe(recipe: Recipe, *classes: type) -> list[Any]:
    """One instance of each dataclass, from the keys that it declares."""
    types = {field.name: field.type for cls in classes for field in fields(cls) if field.init}
    types |= {"resume_from_checkpoint": bool | str | None}
    recipe = {**_hardware_defaults(recipe), **recipe}
    if recipe.get("bf16") == "auto":
        recipe["bf16"] = _has_fast_bfloat16(recipe["use_cpu"])
    recipe = checked_settings(recipe, types, "the recipe")
    _check_reporting(recipe.get("report_to") or [])
    return [_build(cls, recipe) for cls in classes]


def build_settings(settings: Recipe, cls: type) -> Any:
    """The dataclass that a script's settings describe."""
    return _build(cls, checked_settings(settings, declared_types(cls), "the recipe"))


def _check_reporting(names: str | list[str]) -> None:
    """Now, rather than with a traceback once the data is prepared."""
    for name in [names] if isinstance(names, str) else names:
        if name not in ("none", "all", *INTEGRATION_TO_CALLBACK):
            raise ValueError(f'report_to is one of {", ".join(INTEGRATION_TO_CALLBACK)}, not "{name}".')
        if name in INTEGRATION_TO_CALLBACK and name not in get_available_reporting_integrations():
            raise ValueError(f"report_to names {name}, which is not installed or is turned off. Install it.")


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
