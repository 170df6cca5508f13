"""Scores systems, with an interval for each score and a test of each difference."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any, NamedTuple

import numpy as np

from .metric import Metric, References, RowScores, as_list, check_rows, sign
from .protocols import Protocol, get_protocol
from .registry import choose_metrics
from .significance import RESAMPLES, confidence_interval, paired_test


class System(NamedTuple):
    name: str
    predictions: Sequence[str]
    signature: str = ""  # how the predictions were made, if that is known


@dataclass(frozen=True)
class Score:
    mean: float
    low: float  # the ends of the 95% interval
    high: float
    p_value: float | None  # against the first system
    signature: str
    rows: np.ndarray = field(repr=False, compare=False)


@dataclass(frozen=True)
class Report:
    systems: list[System]
    metrics: list[Metric]
    scores: dict[str, dict[str, Score]]  # by system, then by score
    signature: str  # what all the scores' signatures share


def score(
    predictions: Sequence[str], references: References, documents: Sequence[str] | None = None, **options: Any
) -> dict[str, Score]:
    """One system's scores, by name. The options are those of `compare`."""
    return compare({"predictions": predictions}, references, documents, **options).scores["predictions"]


def compare(
    systems: Mapping[str, Sequence[str]] | Sequence[System],
    references: References,
    documents: Sequence[str] | None = None,
    *,
    protocol: str | Protocol = "default",
    metrics: Sequence[str | Metric] | None = None,
    resamples: int = RESAMPLES,
    seed: int = 0,
) -> Report:
    """Scores each system on the same rows, and tests each later one against the first."""
    if isinstance(systems, Mapping):
        systems = [System(name, predictions) for name, predictions in systems.items()]
    _check_systems(systems, references, documents)
    chosen = choose_metrics(metrics, protocol, documents is not None)
    signatures = [metric.signature for metric in chosen]
    if blank := sum(not "".join(row).strip() for row in references):
        warnings.warn(
            f"the reference is blank in {blank:,} of {len(references):,} rows, which score 0.", stacklevel=2
        )
    counts = {len(as_list(row)) for row in references}
    shared = sign(
        {
            "protocol": get_protocol(protocol).name,
            "rows": len(references),
            "references": min(counts) if len(counts) == 1 else f"{min(counts)}-{max(counts)}",
            "resamples": resamples,
            "seed": seed,
            "semsum": version("semsum"),
        }
    )

    scores, first = {}, None
    for system in systems:
        rows: RowScores = {}
        made_by: dict[str, str] = {}
        for metric, signature in zip(chosen, signatures, strict=True):
            metric_rows = metric(system.predictions, references, documents)
            rows |= metric_rows
            made_by |= dict.fromkeys(metric_rows, f"{signature}|{shared}")
        table = np.column_stack(list(rows.values()))  # (rows, scores)
        lows, highs = confidence_interval(table, resamples, seed)
        p_values: Sequence[float | None] = (
            [None] * len(rows) if first is None else paired_test(first, table, resamples, seed).tolist()
        )
        first = table if first is None else first
        scores[system.name] = {
            name: Score(float(values.mean()), low, high, p_value, made_by[name], values)
            for (name, values), low, high, p_value in zip(
                rows.items(), lows.tolist(), highs.tolist(), p_values, strict=True
            )
        }
    return Report(list(systems), chosen, scores, shared)


def mean_scores(
    predictions: Sequence[str],
    references: References,
    documents: Sequence[str] | None = None,
    *,
    protocol: str | Protocol = "default",
    metrics: Sequence[str | Metric] | None = None,
) -> dict[str, float]:
    """The scores that a table would show, as plain numbers without intervals: for training logs."""
    means: dict[str, float] = {}
    for metric in choose_metrics(metrics, protocol, documents is not None):
        rows = metric(predictions, references, documents)
        means |= {name: float(rows[name].mean()) for name in metric.columns}
    return means


def _check_systems(
    systems: Sequence[System], references: References, documents: Sequence[str] | None
) -> None:
    names = [system.name for system in systems]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"name one or more systems, each once (given: {', '.join(names) or 'none'}).")
    for system in systems:
        try:
            check_rows(system.predictions, references, documents)
        except ValueError as error:
            raise ValueError(f"{system.name}: {error}") from None
