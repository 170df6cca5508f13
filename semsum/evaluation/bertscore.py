"""BERTScore (Zhang et al. 2020), computed by its authors' package."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .metric import RowScores
from .pretrained import PretrainedMetric

_PAPER_MODEL, _PAPER_LAYER = "google-bert/bert-large-uncased", 18


@dataclass(frozen=True, kw_only=True)
class BertScore(PretrainedMetric):
    """The defaults are SemSUM's `bert-large-uncased_L18_no-idf`. The best reference counts."""

    model: str = _PAPER_MODEL
    layer: int | None = None  # by default the one that BERTScore's authors chose for the model

    name = "bertscore"
    columns = ("bertscore",)
    needs = ("references",)
    extras = ("bert_score",)
    # The package asks RoBERTa for this in each call, which Transformers 5 ignores.
    tokenizer_options = {"add_prefix_space": True}

    def settings(self) -> dict[str, object]:
        as_paper = self.model in (_PAPER_MODEL, "bert-large-uncased") and self._layer == _PAPER_LAYER
        return super().settings() | {"layer": self._layer, "idf": False, "comparable": as_paper}

    def score_rows(
        self, predictions: list[str], references: list[list[str]], documents: list[str]
    ) -> RowScores:
        from bert_score.utils import bert_cos_score_idf

        weights = defaultdict(lambda: 1.0, {self.tokenizer.cls_token_id: 0, self.tokenizer.sep_token_id: 0})
        # The package scores an empty text as 0, but on Transformers 5 fails to encode one.
        pairs = [
            (row, reference, prediction)
            for row, prediction in enumerate(predictions)
            for reference in references[row]
            if prediction.strip() and reference.strip()
        ]
        best = np.full((len(predictions), 3), np.nan)
        for chunk in self.chunks(len(pairs)):
            rows, texts, candidates = map(list, zip(*pairs[chunk], strict=True))
            scores = bert_cos_score_idf(
                self._encoder,
                texts,
                candidates,
                self.tokenizer,
                weights,
                batch_size=self.batch_size,
                device=self._encoder.device,
            )
            np.fmax.at(best, np.array(rows), scores.numpy())
        precision, recall, f1 = 100 * np.nan_to_num(best).T
        return {"bertscore": f1, "bertscore_precision": precision, "bertscore_recall": recall}

    @cached_property
    def _layer(self) -> int:
        if self.layer is not None:
            return self.layer
        if self.model == _PAPER_MODEL:
            return _PAPER_LAYER
        from bert_score.utils import model2layers

        for name in (self.model, self.model.rpartition("/")[2]):
            if name in model2layers:
                return model2layers[name]
        raise ValueError(
            f"BERTScore's authors chose no layer for {self.model}. Name one (--bertscore-layer)."
        )

    @cached_property
    def _encoder(self) -> Any:
        from bert_score.utils import get_model

        try:
            encoder = get_model(self.model, self._layer)
        except AssertionError as error:  # the package's way to refuse a layer
            raise ValueError(str(error)) from None
        # Half precision would leave the cosines with only two or three digits.
        encoder.register_forward_hook(lambda module, inputs, output: (output[0].float(),))
        return self.place(encoder)
