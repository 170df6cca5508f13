"""Carries each pair's text through a batch, for the rewards."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from transformers import PreTrainedTokenizerBase

from ..evaluation.metric import as_list
from ..evaluation.trainer_metrics import decode

TEXT_COLUMNS = ("document", "summary", "references")


@dataclass
class TextCollator:
    """Adds `document` and `references`. Where a row lacks them, its ids are decoded, which can lose text."""

    collate: Callable[[list[dict[str, Any]]], Mapping[str, Any]]
    tokenizer: PreTrainedTokenizerBase

    def __call__(self, rows: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        return {
            **self.collate([without_text(row) for row in rows]),
            "document": [row.get("document") or self._decode(row["input_ids"]) for row in rows],
            "references": [
                as_list(row.get("references") or row.get("summary") or self._decode(row.get("labels", [])))
                for row in rows
            ],
        }

    def _decode(self, ids: Sequence[int]) -> str:
        return decode(self.tokenizer, [ids])[0]


def without_text(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name not in TEXT_COLUMNS}
