"""`compute_metrics` for `Seq2SeqTrainer`."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .metric import Metric, References
from .protocols import Protocol
from .registry import choose_metrics
from .scoring import mean_scores


def make_compute_metrics(
    tokenizer: Any,
    references: References | None = None,
    documents: Sequence[str] | None = None,
    *,
    protocol: str | Protocol = "default",
    metrics: Sequence[str | Metric] | None = None,
) -> Callable[[Any], dict[str, float]]:
    """For a trainer with `predict_with_generate=True`.

    Pass the evaluation set's `references` and `documents`, in its order. Without `references` the
    labels are decoded, which loses whatever the tokenizer cut or could not spell.
    """
    chosen = choose_metrics(metrics, protocol, documents is not None)

    def compute_metrics(evaluation: Any) -> dict[str, float]:
        ids = evaluation.predictions
        ids = np.asarray(ids[0] if isinstance(ids, tuple) else ids)
        if not np.issubdtype(ids.dtype, np.integer):
            raise ValueError("the predictions are logits, not token ids. Set predict_with_generate=True.")
        expected = decode(tokenizer, evaluation.label_ids) if references is None else references
        return mean_scores(decode(tokenizer, ids), expected, documents, metrics=chosen)

    return compute_metrics


def decode(tokenizer: Any, ids: Any) -> list[str]:
    """Drops -100 and the special tokens, but keeps the unknown one: it is a defect to count."""
    dropped = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    rows = [
        [token for token in row if token >= 0 and token not in dropped] for row in np.asarray(ids).tolist()
    ]
    return [tokenizer.decode(row).strip() for row in rows]
