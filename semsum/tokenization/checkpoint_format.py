"""
The checkpoint format's version, and errors that name a damaged file.

`modeling` and `tokenization` cannot import each other, so each holds this file. A test keeps the two equal.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import safe_open

FORMAT_VERSION = 1
_LFS_POINTER = b"version "  # how a pointer starts, and no JSON or safetensors file


def format_version(settings: Mapping[str, Any], file_name: str = "config.json") -> int:
    """The version of saved settings, which this code must know. The first checkpoints name none."""
    version = settings.get("format_version", 1)
    place = Path(settings.get("name_or_path") or "", file_name)
    if type(version) is not int or version < 1:
        raise ValueError(f"{place}: format_version is a whole number from 1 up, not {version!r}.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{place}: the checkpoint has format version {version}, and this semsum reads up to "
            f"{FORMAT_VERSION}. Upgrade semsum."
        )
    return version


def read_settings(path: Path) -> dict[str, Any]:
    with reading(path):
        settings = json.loads(path.read_text(encoding="utf-8"))
        if not isinstance(settings, dict):
            raise ValueError("not a JSON object")
    return settings


def check_weights(path: Path) -> None:
    """Reads only the header, which must account for every byte."""
    with reading(path), safe_open(path, "pt"):
        pass


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns any failure to read a checkpoint's file into an error that names it and the cause."""
    try:
        yield
    except Exception as error:  # `tokenizers` raises no narrower class
        if not path.is_file():
            raise missing(path) from None
        with path.open("rb") as file:
            start = file.read(len(_LFS_POINTER))
        if start == _LFS_POINTER:
            raise ValueError(f"{path}: a Git LFS pointer, not the file. Run `git lfs pull`.") from None
        cause = f"cut short or damaged ({error})" if start else "empty"
        raise ValueError(f"{path}: the file is {cause}. Copy or download it again.") from error


def missing(path: Path) -> ValueError:
    # Not an OSError, whose message the library replaces while it builds a tokenizer.
    return ValueError(f"{path}: the checkpoint lacks this file. Copy or download it again.")
