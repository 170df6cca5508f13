"""Each metric as a module of the `evaluate` library. Nothing is fetched from the Hub."""

from typing import Any

from .extras import require_extra
from .protocols import Protocol
from .registry import get_metric


def load_evaluate_module(name: str, protocol: str | Protocol = "default", **settings: Any) -> Any:
    """Like `evaluate.load(name)`. It takes `predictions`, and `references` or `documents` as needed."""
    require_extra("evaluate")
    import evaluate
    from datasets import Features, List, Value

    metric = get_metric(name, protocol, **settings)
    inputs = dict.fromkeys(["predictions", *metric.needs], Value("string"))
    features = [Features(inputs)]
    if "references" in inputs:
        features.insert(0, Features(inputs | {"references": List(Value("string"))}))

    def _info(self: Any) -> Any:
        return evaluate.MetricInfo(description=type(metric).__doc__, citation="", features=features)

    def _compute(self: Any, **columns: Any) -> dict[str, float | str]:
        rows = metric(**{column: list(columns[column]) for column in inputs})
        means = {score: float(values.mean()) for score, values in rows.items()}
        return {**means, f"{name}_signature": metric.signature}

    # The library takes a module's name from its class.
    module = type(f"semsum_{name}", (evaluate.Metric,), {"_info": _info, "_compute": _compute})
    return module(keep_in_memory=True)
