"""A folder's model card, made from what the folder holds."""

import hashlib
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData
from safetensors import safe_open

from ..checkpoints import checkpoint
from ..evaluation.tables import escape_markdown
from .bundled import bundled_original, facts, parser_terms
from .files import CARD, CONFIG, parser_folder, settings_in, weight_files
from .results import METRIC_NAMES, Result
from .training import TRAINING_FILE

_TEMPLATE = Path(__file__).with_name("card.md.jinja")
_DOCUMENT = "A storm closed roads and schools across northern Spain on Tuesday."
_SEAL = "<!-- semsum wrote this card, and keeps it up to date until you edit it. {} -->\n"


def make_card(
    folder: Path, repo_id: str | None = None, results: Sequence[Result] = (), tags: Sequence[str] = ()
) -> str:
    """Without a `repo_id`, the card's examples load the folder that they are run in."""
    config, training = settings_in(folder, CONFIG), settings_in(folder, TRAINING_FILE)
    kind = config.get("model_type")
    original = bundled_original(folder)
    bundled = facts(original) if original else {}
    results = list(
        {r.test_set: r for r in [*(Result(**r) for r in bundled.get("results", [])), *results]}.values()
    )
    name = repo_id.rpartition("/")[2] if repo_id else original or kind
    terms = research_terms(folder)

    metadata = (
        {"base_model": bundled["base_model"], "language": "en"} if bundled else training.get("metadata", {})
    )
    task = "dependency-parsing" if kind == "dm-parser" else "summarization"
    data = ModelCardData(
        **metadata | {"tags": ["semsum", *_as_list(metadata.get("tags")), *tags]} | _licence(terms),
        library_name="transformers",
        pipeline_tag=task if task == "summarization" else None,
        model_name=name if results else None,
        eval_results=[entry for result in results for entry in result.for_model_index(task)] or None,
    )
    card = ModelCard.from_template(
        data,
        template_path=str(_TEMPLATE),
        escape=lambda value: escape_markdown(str(value)),
        as_list=_as_list,
        name=name,
        kind=kind,
        config=config,
        location=_location(folder, repo_id, original),
        weights=_count_weights(folder),
        document=bundled.get("document", _DOCUMENT),
        bundled=bundled,
        training={} if bundled else training,
        terms=terms,
        results=results,
        columns={key: title for key, title in METRIC_NAMES.items() if any(key in r.scores for r in results)},
    )
    return _sealed(re.sub(r"\n{3,}", "\n\n", str(card)).strip() + "\n\n")


def research_terms(folder: Path) -> dict[str, str]:
    """For each research-only checkpoint behind the weights or the parser, the text that it was trained on."""
    parser = parser_folder(folder)
    return settings_in(folder, CONFIG).get("research_only", {}) | (parser_terms(parser) if parser else {})


def is_generated(card: bytes) -> bool:
    """Whether semsum wrote the card, and nobody has edited it since."""
    text = card.decode(errors="replace").replace("\r\n", "\n")  # Git may change the line ends
    return text == _sealed(text.rpartition("<!--")[0])


def has_own_card(folder: Path) -> bool:
    return (folder / CARD).exists() and not is_generated((folder / CARD).read_bytes())


def write_card(folder: Path) -> None:
    if (folder / CONFIG).exists() and not has_own_card(folder):  # an adapter has no config
        (folder / CARD).write_bytes(make_card(folder).encode())


def _sealed(text: str) -> str:
    return text + _SEAL.format(hashlib.sha256(text.encode()).hexdigest()[:16])


def _licence(terms: dict[str, str]) -> dict[str, str]:
    return {"license": "other", "license_name": "research-only"} if terms else {}


def _location(folder: Path, repo_id: str | None, original: str | None) -> str:
    """Python code for the argument of `from_pretrained`."""
    if original and not repo_id and folder.samefile(checkpoint(original)):
        return f'semsum.checkpoint("{original}")'
    return f'"{repo_id or "."}"'


def _count_weights(folder: Path) -> int:
    count = 0
    for name in weight_files(folder):
        with safe_open(folder / name, "pt") as file:
            keys = file.keys()
            count += sum(math.prod(file.get_slice(key).get_shape()) for key in keys)
    return count


def _as_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str) else list(value or [])
