"""Metrics, protocols and significance. Importing this does not load torch."""

from .bertscore import BertScore
from .defects import Defects, Novelty, has_mask_run, has_repetition, has_unknown_token
from .entailment import Entailment
from .evaluate_modules import load_evaluate_module
from .metric import Metric
from .moverscore import MoverScore
from .protocols import PROTOCOLS, Protocol
from .registry import METRICS, get_metric
from .rouge import Rouge, RougeScore
from .scoring import Report, Score, System, compare, mean_scores, score
from .significance import confidence_interval, paired_test
from .systems import from_baseline, from_file, from_model
from .tables import to_json, to_markdown, to_text
from .trainer_metrics import make_compute_metrics
from .unsupported import Unsupported

__all__ = [
    "METRICS",
    "PROTOCOLS",
    "BertScore",
    "Defects",
    "Entailment",
    "Metric",
    "MoverScore",
    "Novelty",
    "Protocol",
    "Report",
    "Rouge",
    "RougeScore",
    "Score",
    "System",
    "Unsupported",
    "compare",
    "confidence_interval",
    "from_baseline",
    "from_file",
    "from_model",
    "get_metric",
    "has_mask_run",
    "has_repetition",
    "has_unknown_token",
    "load_evaluate_module",
    "make_compute_metrics",
    "mean_scores",
    "paired_test",
    "score",
    "to_json",
    "to_markdown",
    "to_text",
]
