"""The metrics by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from .bertscore import BertScore
from .defects import Defects, Novelty
from .entailment import Entailment
from .metric import Metric
from .moverscore import MoverScore
from .protocols import Protocol, get_protocol
from .rouge import Rouge
from .unsupported import Unsupported

_KINDS: list[type[Metric]] = [Rouge, Defects, Novelty, Unsupported, BertScore, MoverScore, Entailment]
METRICS = {kind.name: kind for kind in _KINDS}
DEFAULT_METRICS = ("rouge", "defects", "novelty", "unsupported")  # those that need no model


def get_metric(name: str, protocol: str | Protocol = "default", **settings: Any) -> Metric:
    """A metric with its defaults, or for ROUGE the protocol's, changed by `settings`."""
    if name not in METRICS:
        raise ValueError(f'no metric "{name}" (choose: {", ".join(METRICS)}).')
    rouge = get_protocol(protocol).rouge
    return replace(rouge, **settings) if name == rouge.name else METRICS[name](**settings)


def choose_metrics(
    metrics: Sequence[str | Metric] | None, protocol: str | Protocol, has_documents: bool
) -> list[Metric]:
    """By default, every metric that needs no model and no input that is missing."""
    if metrics is None:
        metrics = [
            name for name in DEFAULT_METRICS if has_documents or "documents" not in METRICS[name].needs
        ]
    chosen = [get_metric(metric, protocol) if isinstance(metric, str) else metric for metric in metrics]
    names = [metric.name for metric in chosen]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"name one or more metrics, each once (given: {', '.join(names) or 'none'}).")
    return chosen
