"""What the alternating phase adds to the Trainer's logs."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from accelerate.utils import gather_object
from numpy.typing import ArrayLike

# A critic that cannot tell gives 0.5.
_CRITIC_WINS, _CRITIC_IS_FOOLED = 0.05, 0.75


class RunLog:
    """Means since the last report, over all processes."""

    def __init__(self) -> None:
        self._sums: dict[str, float] = {}
        self._counts: Counter[str] = Counter()
        self._sample: dict[str, str] = {}

    def add(self, name: str, values: ArrayLike) -> None:
        self._sums[name] = self._sums.get(name, 0.0) + float(np.sum(values))
        self._counts[name] += int(np.size(values))

    def show(self, summaries: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        self._sample = {"sample_headline": summaries[0], "sample_reference": references[0][0]}

    def report(self) -> dict[str, Any]:
        """Every process must call this at the same step."""
        parts = gather_object([(self._sums, self._counts)])
        means = {
            name: sum(sums[name] for sums, _ in parts) / sum(counts[name] for _, counts in parts)
            for name in self._sums
        }
        sample, self._sums, self._counts, self._sample = self._sample, {}, Counter(), {}
        return means | sample


def critic_warning(logs: dict[str, Any]) -> str | None:
    reward = logs.get("reward_critic", 0.5)
    if reward < _CRITIC_WINS:
        return "The critic wins outright: it rejects nearly every sample, so its reward teaches little."
    if reward > _CRITIC_IS_FOOLED:
        return "The actor fools the critic. Read the samples, and consider a lower critic_every."
    return None
