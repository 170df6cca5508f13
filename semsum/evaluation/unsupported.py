"""Faithfulness by rule: the same checks that guard the pipeline's headlines."""

from ..inference.faithfulness import unsupported_names, unsupported_numbers
from .metric import Metric, RowScores, by_column


class Unsupported(Metric):
    """The share of headlines with a number, a name, or either, that the document lacks."""

    name = "unsupported"
    columns = ("unsupported_numbers", "unsupported_names", "unsupported")
    needs = ("documents",)

    def score_rows(
        self, predictions: list[str], references: list[list[str]], documents: list[str]
    ) -> RowScores:
        rows = []
        for pair in zip(documents, predictions, strict=True):
            number, name = bool(unsupported_numbers(*pair)), bool(unsupported_names(*pair))
            rows.append([100 * number, 100 * name, 100 * (number or name)])
        return by_column(self.columns, rows)
