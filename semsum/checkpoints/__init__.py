"""The bundled checkpoints."""

from pathlib import Path

_FOLDER = Path(__file__).parent

DEFAULT_MODEL = str(_FOLDER / "semsum-gigaword")


def bundled_names() -> list[str]:
    return sorted(config.parent.name for config in _FOLDER.glob("*/config.json"))


def checkpoint(name: str) -> str:
    """The folder of a bundled checkpoint."""
    if name not in bundled_names():
        raise ValueError(f'no bundled checkpoint "{name}" (bundled: {", ".join(bundled_names())}).')
    return str(_FOLDER / name)
