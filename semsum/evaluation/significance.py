"""Intervals and paired tests for the mean of any per-row score."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 1000
_DRAWS_AT_ONCE = 2**18


def confidence_interval(
    scores: ArrayLike, resamples: int = RESAMPLES, seed: int = 0
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The ends of the mean's 95% percentile bootstrap interval. `scores` is (rows,) or (rows, columns)."""
    values = np.asarray(scores, dtype=np.float64)
    rows, generator, sums = len(values), np.random.default_rng(seed), []
    for count in _blocks(resamples, rows):
        draws = generator.integers(rows, size=(count, rows)) + rows * np.arange(count)[:, None]
        times_drawn = np.bincount(draws.ravel(), minlength=count * rows).reshape(count, rows)
        sums.append(times_drawn.astype(np.float64) @ values)
    low, high = np.percentile(np.concatenate(sums) / rows, [2.5, 97.5], axis=0)
    return low, high


def paired_test(
    first: ArrayLike, second: ArrayLike, resamples: int = RESAMPLES, seed: int = 0
) -> NDArray[np.float64]:
    """The two-sided p-value that two systems have the same mean on the same rows, by approximate
    randomization: unlike a paired bootstrap, it stays valid on a handful of rows."""
    first, second = np.asarray(first, dtype=np.float64), np.asarray(second, dtype=np.float64)
    if first.shape != second.shape:
        raise ValueError(f"a paired test needs the same rows, not shapes {first.shape} and {second.shape}.")
    differences = first - second
    # Sums that are equal but for rounding are ties, and ties count against significance.
    observed = np.abs(differences.sum(axis=0)) - 1e-9 * np.abs(differences).sum(axis=0)
    rows, generator, as_extreme = len(differences), np.random.default_rng(seed), np.zeros_like(observed)
    for count in _blocks(resamples, rows):
        swaps = np.where(generator.integers(2, size=(count, rows), dtype=bool), -1.0, 1.0)
        as_extreme += (np.abs(swaps @ differences) >= observed).sum(axis=0)
    return (as_extreme + 1) / (resamples + 1)


def _blocks(resamples: int, rows: int) -> Iterator[int]:
    """How many resamples to draw at a time, so that memory does not grow with their number."""
    if rows < 1 or resamples < 1:
        raise ValueError(f"resampling needs rows and resamples, and has {rows} and {resamples}.")
    size = max(1, _DRAWS_AT_ONCE // rows)
    return (min(size, resamples - start) for start in range(0, resamples, size))
