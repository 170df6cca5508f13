"""What the metrics that run a pretrained model share. They import torch only when they score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from .extras import require_extra
from .metric import Metric

DTYPES = ("float32", "bfloat16", "float16")
# Embeddings are held for this many rows at a time, so memory does not grow with the data.
ROWS_AT_ONCE = 512


@dataclass(frozen=True, kw_only=True)
class PretrainedMetric(Metric):
    model: str
    dtype: str = "float32"
    device: str | None = None  # by default the accelerator, if there is one
    batch_size: int = 32

    extras: ClassVar[tuple[str, ...]] = ()
    tokenizer_options: ClassVar[dict[str, object]] = {}

    def __post_init__(self) -> None:
        if self.dtype not in DTYPES:
            raise ValueError(f'dtype is "{self.dtype}" (choose: {", ".join(DTYPES)}).')
        if self.batch_size < 1:
            raise ValueError(f"batch_size must be at least 1, not {self.batch_size}.")
        for module in self.extras:
            require_extra(module)

    def settings(self) -> dict[str, object]:
        return {"model": self.model, "dtype": self.dtype}

    @cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoConfig, AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(self.model, **self.tokenizer_options)
        if tokenizer.model_max_length > 1e9:  # the library's value for "not stated"
            config = AutoConfig.from_pretrained(self.model)
            # RoBERTa reserves two of its positions.
            tokenizer.model_max_length = getattr(config, "max_position_embeddings", 514) - 2
        return tokenizer

    def place(self, network: Any) -> Any:
        import torch

        device = self.device or torch.accelerator.current_accelerator(check_available=True) or "cpu"
        try:
            network.to(device, getattr(torch, self.dtype))
        except (AssertionError, RuntimeError) as error:  # torch asserts that it was built with CUDA
            raise ValueError(f'cannot use the device "{device}": {error}') from None
        return network.eval().requires_grad_(False)

    def batches(self, lengths: Sequence[int]) -> Iterator[list[int]]:
        """Row numbers, with like lengths together so that little is padding."""
        order = sorted(range(len(lengths)), key=lengths.__getitem__)
        for start in range(0, len(order), self.batch_size):
            yield order[start : start + self.batch_size]

    def chunks(self, rows: int) -> Iterator[slice]:
        from tqdm import tqdm

        with tqdm(total=rows, desc=self.name, unit="row", disable=None, leave=False) as progress:
            for start in range(0, rows, ROWS_AT_ONCE):
                yield slice(start, start + ROWS_AT_ONCE)
                progress.update(min(ROWS_AT_ONCE, rows - start))
