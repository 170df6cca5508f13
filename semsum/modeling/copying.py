"""The copy mechanism. Equation numbers are SemSUM's."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

IGNORED_LABEL = -100
_FLOOR = 1e-30  # keeps the logarithm, and its gradient, finite


@dataclass
class CopyMixture:
    """A distribution over the vocabulary at each target position, in float32."""

    generated: Tensor  # (batch, target, vocabulary), log-probabilities
    attention: Tensor  # (batch, target, source)
    gate_logits: Tensor  # (batch, target, 1); high means generate
    source_ids: Tensor  # (batch, source)

    @property
    def gates(self) -> Tensor:
        return self.gate_logits.squeeze(-1).sigmoid()

    def log_probs(self) -> Tensor:
        """(batch, target, vocabulary)"""
        generated, copied = self._weighted(self.generated)
        mixture = generated.scatter_add_(-1, self.source_ids[:, None].expand_as(copied), copied)  # eq. 14
        return mixture.clamp_min(_FLOOR).log()

    def label_log_probs(self, labels: Tensor) -> Tensor:
        """
        (batch, target): `log_probs` at the labels alone, which is much cheaper.

        It is 0 for an ignored label, and for a copy-only token that the source lacks: no weights could
        make that likely.
        """
        label_scores = self.generated.gather(-1, labels.clamp_min(0)[..., None])
        generated, copied = self._weighted(label_scores)
        matches = self.source_ids[:, None] == labels[..., None]
        scored = (labels != IGNORED_LABEL) & (matches.any(-1) | label_scores.squeeze(-1).isfinite())
        return (generated.squeeze(-1) + (copied * matches).sum(-1)).clamp_min(_FLOOR).log() * scored

    def _weighted(self, generated: Tensor) -> tuple[Tensor, Tensor]:
        return self.gate_logits.sigmoid() * generated.exp(), (-self.gate_logits).sigmoid() * self.attention


class CopyHead(nn.Module):
    def __init__(
        self, state_size: int, source_size: int, project: bool, copy_only_token_ids: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.query = nn.Linear(state_size, source_size, bias=False) if project else nn.Identity()
        self.gate = nn.Linear(state_size, 1)
        self.copy_only_token_ids = copy_only_token_ids

    def forward(
        self, logits: Tensor, states: Tensor, source_states: Tensor, source_ids: Tensor, source_mask: Tensor
    ) -> CopyMixture:
        """logits and states are the decoder's, (batch, target, ...)."""
        return self.mix(self.without_copy_only(logits), states, source_states, source_ids, source_mask)

    def without_copy_only(self, logits: Tensor) -> Tensor:
        if not self.copy_only_token_ids:
            return logits
        return logits.index_fill(-1, torch.tensor(self.copy_only_token_ids, device=logits.device), -torch.inf)

    def mix(
        self, logits: Tensor, states: Tensor, source_states: Tensor, source_ids: Tensor, source_mask: Tensor
    ) -> CopyMixture:
        queries = self.query(states) * source_states.shape[-1] ** -0.5
        scores = (queries @ source_states.transpose(1, 2)).float()
        scores = scores.masked_fill(~source_mask[:, None].bool(), torch.finfo(scores.dtype).min)
        return CopyMixture(
            generated=logits.log_softmax(-1, dtype=torch.float32),  # eq. 11
            attention=scores.softmax(-1),  # eq. 12
            gate_logits=self.gate(states).float(),  # eq. 13
            source_ids=source_ids,
        )
