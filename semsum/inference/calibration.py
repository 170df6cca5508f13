"""What training data tells of a model that makes its int8 search quicker. It is kept in the config."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import nn
from transformers import DataCollatorForSeq2Seq, PreTrainedModel, PreTrainedTokenizerBase

from .int8 import Range
from .streaming import full_windows

# The share of the training headlines' tokens that are on the shortlist or in their source.
COVERAGE = 0.98
# Fewer pairs do not show what a model will write.
MIN_PAIRS = 10_000
_MEASURED_ROWS, _BATCH_SIZE = 256, 16
_INPUTS = ("input_ids", "edges", "labels")


class Calibration(NamedTuple):
    """`ranges` hold the least and the greatest input of each linear layer, in the order of their names."""

    shortlist: list[int] | None
    ranges: list[Range]

    def store(self, model: PreTrainedModel) -> None:
        # As text, each list is one line of config.json.
        model.config.calibration = {
            "weights": _digest(model),
            "shortlist": self.shortlist and " ".join(map(str, sorted(self.shortlist))),
            "ranges": " ".join(f"{low:.3g}:{high:.3g}" for low, high in self.ranges),
        }

    @classmethod
    def stored(cls, model: PreTrainedModel) -> "Calibration":
        """Empty once the weights have changed: after more training, the model may write other words."""
        stored = getattr(model.config, "calibration", None)
        if not stored or stored["weights"] != _digest(model):
            return cls(None, [])
        shortlist = list(map(int, stored["shortlist"].split())) if stored["shortlist"] else None
        ranges = (each.split(":") for each in stored["ranges"].split())
        return cls(shortlist, [(float(low), float(high)) for low, high in ranges])

    def by_layer(self, model: PreTrainedModel) -> dict[nn.Module, Range]:
        return dict(zip(_linear_layers(model), self.ranges, strict=False))


def calibrate(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, rows: Any) -> None:
    """Stores a calibration for these very weights. `rows` are a tokenized training set."""
    model.config.calibration = None
    # Loading merges a LoRA checkpoint's weights, whose last bits then depend on the processor.
    if len(rows) >= MIN_PAIRS and not getattr(model.config, "lora", None):
        Calibration(often_written(rows), measure_ranges(model, tokenizer, rows)).store(model)


def often_written(rows: Iterable[Mapping[str, Sequence[int]]]) -> list[int]:
    """The tokens that headlines most often hold though their sources do not."""
    written: Counter[int] = Counter()
    tokens = 0
    for row in rows:
        written.update(set(row["labels"]).difference(row["input_ids"]))
        tokens += len(row["labels"])
    missed, listed = written.total(), []
    for token, times in written.most_common():
        if missed <= (1 - COVERAGE) * tokens:
            break
        listed.append(token)
        missed -= times
    return listed


@torch.no_grad()
def measure_ranges(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, rows: Any) -> list[Range]:
    sample = [rows[row] for row in range(0, len(rows), max(1, len(rows) // _MEASURED_ROWS))]
    sample = [{name: row[name] for name in _INPUTS if name in row} for row in sample]
    collate = DataCollatorForSeq2Seq(tokenizer, model)
    ranges = dict.fromkeys(_linear_layers(model), (0.0, 0.0))

    def widen(layer: nn.Module, inputs: tuple[torch.Tensor, ...]) -> None:
        low, high = inputs[0].aminmax()
        ranges[layer] = min(ranges[layer][0], low.item()), max(ranges[layer][1], high.item())

    hooks, was_training = [layer.register_forward_pre_hook(widen) for layer in ranges], model.training
    try:
        model.eval()
        for batch in full_windows(sample, _BATCH_SIZE):
            model(**collate(batch).to(model.device))
    finally:
        model.train(was_training)
        for hook in hooks:
            hook.remove()
    return list(ranges.values())


def _linear_layers(model: PreTrainedModel) -> list[nn.Module]:
    """By name, since the library's versions may build them in another order."""
    return [
        layer
        for _, layer in sorted(model.named_modules(), key=lambda named: named[0])
        if type(layer) is nn.Linear
    ]


def _digest(model: PreTrainedModel) -> str:
    """Of a sample of each weight that writes words, rounded as for a half-precision checkpoint."""
    digest = hashlib.sha256()
    for name, weight in sorted(model.named_parameters(), key=lambda named: named[0]):
        if name.startswith("keyword_head."):
            continue
        sample = weight.detach().flatten()[:: max(1, weight.numel() // 4096) | 1]
        digest.update(sample.to("cpu", torch.float16).contiguous().numpy().tobytes())
    return digest.hexdigest()[:16]
