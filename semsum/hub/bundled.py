"""What the bundled checkpoints' cards say, and whether a folder still holds one of them."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
import yaml
from safetensors import safe_open
from transformers import AutoConfig, GenerationConfig

from ..checkpoints import bundled_names, checkpoint
from ..tokenization.dm_parser import PARSER_FILES
from .files import ADAPTER, CONFIG, GENERATION_CONFIG, VOCABULARY, WEIGHTS, parser_folder, settings_in

FACTS_FILE = Path(__file__).with_name("bundled.yaml")
MEASURED_FILE = Path(__file__).with_name("bundled-measured.json")  # scripts/make_model_cards.py writes it
# Saving changes these, and they change no output.
_INCIDENTAL = {"_name_or_path", "_commit_hash", "auto_map", "dtype", "transformers_version", "use_cache"}
_INCIDENTAL |= {"_from_model_config", "padding", "truncation"}
# The weights of the parser that was bundled before configs recorded their terms.
_FIRST_PARSER = "68709e4153ded4c6297ea648857b6dce8559e01dec97f1671a3b5cf8e87b9298"


def written_facts() -> dict[str, dict[str, Any]]:
    return yaml.safe_load(FACTS_FILE.read_bytes())


def facts(name: str) -> dict[str, Any]:
    return {"name": name, **written_facts()[name], **json.loads(MEASURED_FILE.read_bytes())[name]}


def parser_terms(parser: Path) -> dict[str, str]:
    if terms := settings_in(parser, CONFIG).get("research_only"):
        return terms
    is_first = hashlib.sha256((parser / WEIGHTS).read_bytes()).hexdigest() == _FIRST_PARSER
    return {"dm-parser": written_facts()["dm-parser"]["research_only"]} if is_first else {}


def bundled_original(folder: Path) -> str | None:
    """The bundled checkpoint that gives the same outputs as `folder`, whose scores therefore hold for it."""
    ancestors = settings_in(folder, CONFIG).get("research_only", {})
    candidates = (name for name in bundled_names() if name in ancestors)
    return next((name for name in candidates if _is_same(folder, Path(checkpoint(name)))), None)


def _is_same(folder: Path, original: Path) -> bool:
    if folder.samefile(original):
        return True
    if (folder / ADAPTER[0]).exists() or not all((folder / name).exists() for name in (WEIGHTS, VOCABULARY)):
        return False
    return (
        _same_weights(folder / WEIGHTS, original / WEIGHTS)
        and _settings(folder) == _settings(original)
        and _parser_files(folder) == _parser_files(original)
    )


def _same_weights(first: Path, second: Path) -> bool:
    with safe_open(first, "pt") as ours, safe_open(second, "pt") as theirs:
        names = ours.keys()
        return names == theirs.keys() and all(
            torch.equal(ours.get_tensor(name).float(), theirs.get_tensor(name).float()) for name in names
        )


def _settings(folder: Path) -> Any:
    settings = {"config": AutoConfig.from_pretrained(folder, trust_remote_code=False).to_dict()}
    if (folder / GENERATION_CONFIG).exists():
        settings["generation"] = GenerationConfig.from_pretrained(folder).to_dict()
    return _essential(settings | settings_in(folder, VOCABULARY))


def _essential(settings: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _essential(value) if isinstance(value, dict) and key != "vocab" else value
        for key, value in settings.items()
        if key not in _INCIDENTAL
    }


def _parser_files(folder: Path) -> list[bytes]:
    parser = parser_folder(folder)
    return [(parser / name).read_bytes() for name in PARSER_FILES] if parser else []
