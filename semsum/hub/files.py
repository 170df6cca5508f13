"""Which of a folder's files are the model's. Nothing else is ever uploaded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from transformers.dynamic_module_utils import get_relative_import_files

from ..checkpoints import checkpoint
from ..modeling.checkpoint_format import read_settings
from ..tokenization.dm_parser import PARSER_FILES

CARD = "README.md"
CONFIG = "config.json"
GENERATION_CONFIG = "generation_config.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
VOCABULARY = "tokenizer.json"
WEIGHTS = "model.safetensors"
PARSER = tuple(f"parser/{name}" for name in PARSER_FILES)
ADAPTER = ("adapter_config.json", "adapter_model.safetensors")  # PEFT's

_WEIGHTS_INDEX = f"{WEIGHTS}.index.json"
WEIGHT_PATTERNS = (WEIGHTS, _WEIGHTS_INDEX, "model-?????-of-?????.safetensors")
# What the tokenizers of other seq2seq models write in place of tokenizer.json.
_OTHER_VOCABULARIES = ("vocab.json", "merges.txt", "added_tokens.json", "*.spm", "spiece.model", "*bpe.model")


def settings_in(folder: Path, name: str) -> dict[str, Any]:
    return read_settings(folder / name) if (folder / name).exists() else {}


def parser_folder(folder: Path) -> Path | None:
    settings = settings_in(folder, TOKENIZER_CONFIG)
    if settings.get("has_parser", True) and (folder / PARSER[0]).exists():  # or it is an earlier tokenizer's
        return (folder / PARSER[0]).parent
    return Path(checkpoint(settings["bundled_parser"])) if settings.get("bundled_parser") else None


def weight_files(folder: Path) -> list[str]:
    if (folder / WEIGHTS).exists():
        return [WEIGHTS]
    return sorted(set(settings_in(folder, _WEIGHTS_INDEX).get("weight_map", {}).values()))


def model_files(folder: Path) -> list[str]:
    """Weights, settings, the tokenizer, its parser and their code, as paths within `folder`."""
    weights = weight_files(folder)
    patterns = [CONFIG, GENERATION_CONFIG, TOKENIZER_CONFIG, VOCABULARY, *weights, *ADAPTER, *_code(folder)]
    if WEIGHTS not in weights:
        patterns.append(_WEIGHTS_INDEX)
    if not (folder / VOCABULARY).exists():
        patterns += _OTHER_VOCABULARIES
    if parser_folder(folder):
        patterns += PARSER
    found = (path for pattern in patterns for path in folder.glob(pattern))
    return sorted({path.relative_to(folder).as_posix() for path in found})


def _code(folder: Path) -> Iterator[str]:
    """The modules that the Auto classes load, and not a script that happens to lie beside them."""
    for name in (CONFIG, TOKENIZER_CONFIG):
        for classes in settings_in(folder, name).get("auto_map", {}).values():
            for reference in filter(None, [classes] if isinstance(classes, str) else classes):
                module = folder / f"{reference.partition('.')[0]}.py"
                if module.exists():
                    yield from (Path(file).name for file in [module, *get_relative_import_files(module)])
