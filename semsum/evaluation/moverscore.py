"""MoverScore's WMD-1 (Zhao et al. 2019).

The authors' package needs a library that preceded Transformers, and CUDA. This follows its
method, including the squared distance that it uses where their paper has the plain one.
"""

import math
import string
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .metric import RowScores
from .pretrained import PretrainedMetric

_POOLED_LAYERS = 5
_PUNCTUATION = frozenset(string.punctuation)
# The authors' own BERT, tuned on MNLI, is an archive of this name and is not on the Hub.
_PAPER_MODEL = "MNLI_BERT"


class _Words(NamedTuple):
    ids: list[int]
    vectors: NDArray[np.float32]  # (words, 3 * hidden), of unit length


@dataclass(frozen=True, kw_only=True)
class MoverScore(PretrainedMetric):
    """One minus the cost of moving a prediction's words onto a reference's, as a mean over references.

    Words are weighted by IDF among all the predictions, or all the references, of one call.
    """

    model: str = "google-bert/bert-base-uncased"

    name = "moverscore"
    columns = ("moverscore",)
    needs = ("references",)
    extras = ("ot",)

    def settings(self) -> dict[str, object]:
        as_paper = PurePath(self.model).name == _PAPER_MODEL
        return super().settings() | {"ngram": 1, "idf": True, "stopwords": False, "comparable": as_paper}

    def score_rows(
        self, predictions: list[str], references: list[list[str]], documents: list[str]
    ) -> RowScores:
        from ot import emd2

        prediction_idf, reference_idf = self._idf(predictions), self._idf(list(chain(*references)))

        def similarity(prediction: _Words, reference: _Words) -> float:
            if not prediction.ids or not reference.ids:
                return 0.0
            squared_distances = (2 - 2 * prediction.vectors @ reference.vectors.T).clip(min=0)
            masses = _masses(prediction.ids, prediction_idf), _masses(reference.ids, reference_idf)
            return 1 - emd2(*masses, squared_distances.astype(np.float64))

        scores = []
        for chunk in self.chunks(len(predictions)):
            words = self._embed(list(dict.fromkeys(chain(predictions[chunk], *references[chunk]))))
            for prediction, texts in zip(predictions[chunk], references[chunk], strict=True):
                scores.append(np.mean([similarity(words[prediction], words[text]) for text in texts]))
        return {"moverscore": 100 * np.array(scores)}

    def _idf(self, texts: list[str]) -> dict[int, float]:
        counts = Counter(chain.from_iterable(map(set, self.tokenizer(texts, truncation=True).input_ids)))
        return {token: math.log((len(texts) + 1) / (count + 1)) for token, count in counts.items()}

    def _embed(self, texts: list[str]) -> dict[str, _Words]:
        import torch
        from torch.nn.functional import normalize

        embedded = {}
        for rows in self.batches(list(map(len, texts))):
            batch = [texts[row] for row in rows]
            inputs = self.tokenizer(batch, truncation=True, padding=True, return_tensors="pt")
            output = self._encoder(**inputs.to(self._encoder.device), output_hidden_states=True)
            layers = normalize(torch.stack(output.hidden_states[1:][-_POOLED_LAYERS:]).float(), dim=-1)
            power_means = torch.cat([layers.amin(0), layers.mean(0), layers.amax(0)], dim=-1)
            vectors = normalize(power_means, dim=-1).cpu().numpy()  # (batch, tokens, 3 * hidden)
            for text, encoding, tokens in zip(batch, inputs.encodings, vectors, strict=True):
                kept = _first_pieces(text, encoding)
                embedded[text] = _Words([encoding.ids[position] for position in kept], tokens[kept])
        return embedded

    @cached_property
    def _encoder(self) -> Any:
        from transformers import AutoModel

        network = AutoModel.from_pretrained(self.model)
        return self.place(network.get_encoder() if network.config.is_encoder_decoder else network)


def _first_pieces(text: str, encoding: Any) -> list[int]:
    """The position of each word's first piece, without punctuation."""
    words = encoding.word_ids
    return [
        position
        for position, (start, end) in enumerate(encoding.offsets)
        if words[position] is not None
        and (position == 0 or words[position] != words[position - 1])
        and text[start:end].strip() not in _PUNCTUATION
    ]


def _masses(ids: list[int], idf: dict[int, float]) -> NDArray[np.float64]:
    """Equal masses where every IDF is zero, as it is for a single row."""
    weights = np.array([idf[token] for token in ids])
    return weights / weights.sum() if weights.any() else np.full(len(ids), 1 / len(ids))
