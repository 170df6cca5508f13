"""A card's scores, from the output of `semsum evaluate --json`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from huggingface_hub import EvalResult

METRIC_NAMES = {
    "rouge1": "ROUGE-1",
    "rouge2": "ROUGE-2",
    "rougeL": "ROUGE-L",
    "bertscore": "BERTScore",
    "moverscore": "MoverScore",
    "entailed": "Entailed",
    "f1": "Labelled F1",
}


@dataclass
class Result:
    """One model's scores on one test set."""

    test_set: str
    scores: dict[str, float]
    signatures: dict[str, str]  # by score: how it was made

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w./-]+", self.test_set):
            raise ValueError(
                f'a test set\'s name has only letters, digits and "./-_", not "{self.test_set}".'
            )

    @classmethod
    def from_system(cls, test_set: str, system: Mapping[str, Any]) -> "Result":
        """`system` is one of the JSON's `systems`. Its name may be a local path, so it is left out."""
        shown = {name: system["scores"][name] for name in METRIC_NAMES if name in system["scores"]}
        if not shown:
            raise ValueError(f"{test_set}: none of the scores that a card shows ({', '.join(METRIC_NAMES)}).")
        return cls(
            test_set,
            {name: round(score["mean"], 2) for name, score in shown.items()},
            {name: f"{score['signature']}|{system['signature']}" for name, score in shown.items()},
        )

    def for_model_index(self, task: str) -> list[EvalResult]:
        return [
            EvalResult(
                task_type=task,
                dataset_type=self.test_set,
                dataset_name=self.test_set,
                metric_type=name,
                metric_name=METRIC_NAMES[name],
                metric_value=value,
                metric_config=self.signatures[name],
            )
            for name, value in self.scores.items()
        ]
