"""AC-ABS's second critic, which tells an editor's summary from the actor's."""

from torch import Tensor, nn
from torch.nn import functional

from .recurrent import BiGRU

HUMAN, GENERATED = 0, 1  # the two classes, in the paper's order


class SummaryCritic(nn.Module):
    """Reads the source and the summary's words as the actor represents them, so it has no vocabulary."""

    def __init__(self, source_size: int, embedding_size: int, hidden_size: int) -> None:
        super().__init__()
        self.reader = BiGRU(embedding_size, hidden_size)
        self.from_source = nn.Linear(source_size, hidden_size)
        self.from_summary = nn.Linear(2 * hidden_size, hidden_size, bias=False)
        self.classifier = nn.Linear(hidden_size, 2)

    def forward(self, source: Tensor, summary: Tensor, summary_mask: Tensor) -> Tensor:
        """(batch, 2) logits, for a (batch, source_size) source and a (batch, length, embedding) summary."""
        _, summary_state = self.reader(_standardized(summary), summary_mask)
        # At unit length. Both classes share the source, so its weights drift, and would saturate the tanh.
        source = _standardized(source) * source.shape[-1] ** -0.5
        combined = (self.from_source(source) + self.from_summary(summary_state)).tanh()  # eq. 13
        return self.classifier(combined).float()  # eq. 14


def human_probability(logits: Tensor) -> Tensor:
    return logits.softmax(-1)[:, HUMAN]  # eq. 15


def _standardized(vectors: Tensor) -> Tensor:
    """Actors differ in scale by hundreds of times. Detached, so that the critic's loss cannot train them."""
    return functional.layer_norm(vectors.detach().float(), vectors.shape[-1:])
