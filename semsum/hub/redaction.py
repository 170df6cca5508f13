"""Takes local paths and training data out of the files in which other libraries record them."""

import json
from pathlib import Path
from typing import Any

from ..modeling.checkpoint_format import read_settings
from .files import ADAPTER


def redacted(path: Path) -> Path | bytes:
    """What to upload for a file."""
    redact = {ADAPTER[0]: _adapter, "trainer_state.json": _trainer_state}.get(path.name)
    return json.dumps(redact(read_settings(path)), indent=2).encode() if redact else path


def _adapter(settings: dict[str, Any]) -> dict[str, Any]:
    base = settings.get("base_model_name_or_path")
    is_local = base and (Path(base).is_absolute() or Path(base).exists())
    return settings | {"base_model_name_or_path": None if is_local else base}


def _trainer_state(state: dict[str, Any]) -> dict[str, Any]:
    """The log's texts are samples of the user's data. The best step is also recorded by its number."""
    log = [{k: v for k, v in entry.items() if isinstance(v, int | float)} for entry in state["log_history"]]
    return state | {"log_history": log, "best_model_checkpoint": None}
