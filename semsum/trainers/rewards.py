"""What a sampled summary earns, and how much better than usual that is."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from ..evaluation import Defects, Rouge
from ..inference.faithfulness import unsupported_names, unsupported_numbers
from .settings import check_keys

# Takes documents, summaries and each document's references. Gives a number for each summary.
Reward = Callable[[list[str], list[str], list[list[str]]], Sequence[float]]

CRITIC = "critic"  # learned by the trainer, which shows it token ids rather than text
DEFECTS = [name for name in Defects.columns if name != "length"]
_ROUGE = Rouge()


def rouge(documents: list[str], summaries: list[str], references: list[list[str]]) -> list[float]:
    """The mean F1 of ROUGE-1, ROUGE-2 and ROUGE-L, from 0 to 1."""
    pairs = map(_ROUGE.pair, summaries, references)
    return [(pair["rouge1"].f1 + pair["rouge2"].f1 + pair["rougeL"].f1) / 3 for pair in pairs]


def faithfulness(documents: list[str], summaries: list[str], references: list[list[str]]) -> list[float]:
    """1 if the document has every name and number of the summary. A blank summary would win, so it gets 0."""
    return [
        float(
            bool(summary)
            and not (unsupported_numbers(document, summary) or unsupported_names(document, summary))
        )
        for document, summary in zip(documents, summaries, strict=True)
    ]


def no_defects(documents: list[str], summaries: list[str], references: list[list[str]]) -> list[float]:
    """1 for a summary that is not blank and has no repetition, unknown token or run of masks."""
    found = Defects()(summaries)
    return [float(not any(faults)) for faults in zip(*(found[name] for name in DEFECTS), strict=True)]


REWARDS: dict[str, Reward] = {"rouge": rouge, "faithfulness": faithfulness, "no_defects": no_defects}


def choose_rewards(weights: Mapping[str, float], own: Mapping[str, Reward]) -> dict[str, Reward]:
    """The weighted rewards over text, from the built-in ones and the user's `own`."""
    known = {**REWARDS, **own}
    check_keys(weights, [CRITIC, *known], "rewards")
    if CRITIC in own:
        raise ValueError(f'"{CRITIC}" names the learned reward. Give yours another name.')
    if unweighted := sorted(own.keys() - weights.keys()):
        raise ValueError(f'the reward "{unweighted[0]}" needs a weight in the arguments\' `rewards`.')
    return {name: known[name] for name in weights if name != CRITIC}


def checked_scores(name: str, scores: Sequence[float], count: int) -> Tensor:
    values = torch.as_tensor(scores, dtype=torch.float32).detach()
    if values.shape != (count,) or not values.isfinite().all():
        raise ValueError(f'the reward "{name}" must give a finite number for each of {count} summaries.')
    return values


def leave_one_out(rewards: Tensor) -> Tensor:
    """For (documents, samples) rewards, the mean of each sample's siblings."""
    return (rewards.sum(1, keepdim=True) - rewards) / (rewards.shape[1] - 1)
