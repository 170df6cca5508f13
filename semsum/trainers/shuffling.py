"""Batches of similar length, in an order that a resumed run repeats."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import Trainer, TrainerCallback
from transformers.trainer_pt_utils import LengthGroupedSampler


class _SortedBatches(LengthGroupedSampler):
    """Sorts the whole data set, so it pads least, and then shuffles the batches."""

    def __iter__(self) -> Iterator[int]:
        rows = torch.randperm(len(self.lengths), generator=self.generator)
        rows = rows[torch.tensor(self.lengths)[rows].argsort(descending=True, stable=True)]
        *batches, last = rows.split(self.batch_size)  # the last may be short, so it stays last
        order = torch.randperm(len(batches), generator=self.generator)
        return iter(torch.cat([*(batches[index] for index in order), last]).tolist())


class _ShuffleByEpoch(TrainerCallback):
    def __init__(self, sampler: LengthGroupedSampler) -> None:
        self.sampler = sampler

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if epoch := int(state.epoch or 0):  # the first epoch starts from a freshly seeded generator
            self.sampler.generator = torch.Generator().manual_seed(hash((args.seed, epoch)))


def length_grouped_sampler(
    trainer: Trainer, lengths: Sequence[int], sort_all: bool = False
) -> LengthGroupedSampler:
    """The library's draws from the global generator, which a resumed run finds in another state."""
    batch_size = trainer.args.train_batch_size * trainer.args.gradient_accumulation_steps
    sampler = (_SortedBatches if sort_all else LengthGroupedSampler)(batch_size, lengths=lengths)
    trainer.remove_callback(_ShuffleByEpoch)
    trainer.add_callback(_ShuffleByEpoch(sampler))
    return sampler
