"""Faithfulness by natural language inference."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .metric import RowScores
from .pretrained import PretrainedMetric


@dataclass(frozen=True, kw_only=True)
class Entailment(PretrainedMetric):
    """The share of headlines for which "entailment" is the model's likeliest label, given the document."""

    model: str = "facebook/bart-large-mnli"

    name = "entailment"
    columns = ("entailed",)
    needs = ("documents",)
    # A "</s>" in the text is text. BART's classifier fails on a batch where it is not.
    tokenizer_options = {"split_special_tokens": True}

    def score_rows(
        self, predictions: list[str], references: list[list[str]], documents: list[str]
    ) -> RowScores:
        entailed = np.zeros(len(predictions))
        # An empty headline claims nothing, and must not count as a faithful one.
        stated = [row for row, prediction in enumerate(predictions) if prediction.strip()]
        for chunk in self.chunks(len(stated)):
            rows = stated[chunk]
            for batch in self.batches([len(documents[row]) + len(predictions[row]) for row in rows]):
                chosen = [rows[index] for index in batch]
                inputs = self.tokenizer(
                    [documents[row] for row in chosen],
                    [predictions[row] for row in chosen],
                    truncation=True,
                    padding=True,
                    return_tensors="pt",
                )
                labels = self._classifier(**inputs.to(self._classifier.device)).logits.argmax(-1)
                entailed[chosen] = 100 * (labels == self._entailment_label).cpu().numpy()
        return {"entailed": entailed}

    @cached_property
    def _classifier(self) -> Any:
        from transformers import AutoModelForSequenceClassification

        return self.place(AutoModelForSequenceClassification.from_pretrained(self.model))

    @cached_property
    def _entailment_label(self) -> int:
        labels = self._classifier.config.id2label
        for index, label in labels.items():
            if label.lower().startswith("entail"):
                return index
        raise ValueError(f'{self.model} has no label "entailment" (found: {", ".join(labels.values())}).')
