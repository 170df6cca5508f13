"""The tokens that a model often writes without copying them. The int8 search scores no others."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence

import torch
from transformers import PreTrainedModel

# The share of the training headlines' tokens that are listed or in their source.
COVERAGE = 0.96
# Fewer pairs do not show what a model will write.
MIN_PAIRS = 10_000


def store_shortlist(model: PreTrainedModel, pairs: Iterable[tuple[Sequence[int], Sequence[int]]]) -> None:
    """Puts a list for these very weights in the config. `pairs` are training rows' input and label ids."""
    written: Counter[int] = Counter()
    tokens = count = 0
    for source, labels in pairs:
        written.update(set(labels).difference(source))
        tokens, count = tokens + len(labels), count + 1
    missed, listed = written.total(), []
    for token, times in written.most_common():
        if missed <= (1 - COVERAGE) * tokens:
            break
        listed.append(token)
        missed -= times
    set_shortlist(model, listed if count >= MIN_PAIRS else None)


def set_shortlist(model: PreTrainedModel, token_ids: Iterable[int] | None) -> None:
    listed = " ".join(map(str, sorted(token_ids or ())))  # one line of config.json
    model.config.shortlist = None if token_ids is None else {"weights": _digest(model), "token_ids": listed}


def stored_shortlist(model: PreTrainedModel) -> list[int] | None:
    """None once the weights have changed: after more training, the model may write other words."""
    stored = getattr(model.config, "shortlist", None)
    if not stored or stored["weights"] != _digest(model):
        return None
    return list(map(int, stored["token_ids"].split()))


def _digest(model: PreTrainedModel) -> str:
    """Of a sample of every weight, rounded as for a half-precision checkpoint."""
    digest = hashlib.sha256()
    for _, weight in sorted(model.named_parameters(), key=lambda named: named[0]):
        sample = weight.detach().flatten()[:: max(1, weight.numel() // 4096) | 1]
        digest.update(
            sample.to("cpu", torch.float16, memory_format=torch.contiguous_format).numpy().tobytes()
        )
    return digest.hexdigest()[:16]
