"""What a metric is: a score for each row. Means, intervals and tests are then the same for all."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

References = Sequence[str | Sequence[str]]
RowScores = dict[str, NDArray[np.float64]]


class Metric(ABC):
    name: ClassVar[str]
    columns: ClassVar[tuple[str, ...]]  # the scores that tables show; `__call__` may return more
    needs: ClassVar[tuple[str, ...]]  # "references", "documents"

    def __call__(
        self,
        predictions: Sequence[str],
        references: References | None = None,
        documents: Sequence[str] | None = None,
    ) -> RowScores:
        """One array for each score, with a value for each row. Shares run from 0 to 100."""
        given = {"references": references, "documents": documents}
        for what in self.needs:
            if given[what] is None:
                raise ValueError(f"the metric {self.name} needs {what}.")
        check_rows(predictions, references, documents)
        return self.score_rows(
            list(predictions),
            [] if references is None else [as_list(row) for row in references],
            [] if documents is None else list(documents),
        )

    @property
    def signature(self) -> str:
        """Every setting that changes the scores."""
        return f"{self.name}|{sign(self.settings())}" if self.settings() else self.name

    def settings(self) -> dict[str, object]:
        return {}

    @abstractmethod
    def score_rows(
        self, predictions: list[str], references: list[list[str]], documents: list[str]
    ) -> RowScores: ...


def sign(settings: dict[str, object]) -> str:
    """`key:value|key:value`, without the settings that are None."""
    return "|".join(
        f"{key}:{('yes' if value else 'no') if isinstance(value, bool) else value}"
        for key, value in settings.items()
        if value is not None
    )


def as_list(references: str | Sequence[str]) -> list[str]:
    return [references] if isinstance(references, str) else list(references)


def by_column(names: Sequence[str], rows: Sequence[Sequence[float]]) -> RowScores:
    return dict(zip(names, np.array(rows, dtype=np.float64).T, strict=True))


def check_rows(
    predictions: Sequence[str], references: References | None, documents: Sequence[str] | None
) -> None:
    for what, rows in {"predictions": predictions, "references": references, "documents": documents}.items():
        if rows is None:
            continue
        if isinstance(rows, str):
            raise ValueError(f"{what} must be a list with an item for each row, not a string.")
        if len(rows) != len(predictions):
            raise ValueError(f"{len(predictions):,} predictions but {len(rows):,} {what}.")
        for number, row in enumerate(rows, 1):
            if not isinstance(row, str) and not (what == "references" and _is_list_of_text(row)):
                raise ValueError(f"row {number} of the {what} is {row!r:.40}, not text.")
    if len(predictions) == 0:
        raise ValueError("there are no rows to score.")


def _is_list_of_text(row: object) -> bool:
    return isinstance(row, Sequence | np.ndarray) and len(row) > 0 and all(isinstance(x, str) for x in row)
