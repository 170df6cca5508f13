"""The bidirectional GRU of AC-ABS's encoder and of its critic. Equation numbers are AC-ABS's."""

import torch
from torch import Tensor, nn


class BiGRU(nn.Module):
    """Reorders each row's real tokens itself: packed sequences are slow on a CPU, and need right padding."""

    def __init__(self, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = nn.GRU(input_size, hidden_size)
        self.leftward = nn.GRU(input_size, hidden_size)

    def forward(self, inputs: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, length, 2 * hidden) states, and the (batch, 2 * hidden) states at which both ways end."""
        positions = torch.arange(1, mask.shape[1] + 1, device=mask.device)
        rightward, right_end = _read(self.rightward, inputs, mask * positions.flip(0))  # eq. 2
        leftward, left_end = _read(self.leftward, inputs, mask * positions)
        return torch.cat([rightward, leftward], -1), torch.cat([right_end, left_end], -1)  # eq. 3, eq. 12


def _read(gru: nn.GRU, inputs: Tensor, priorities: Tensor) -> tuple[Tensor, Tensor]:
    """Reads each row from its highest priority down. Padding has 0, so it comes last and changes nothing."""
    batch, length = priorities.shape
    rows = torch.arange(batch, device=inputs.device)
    order = (priorities.argsort(dim=1, descending=True).T + rows * length).flatten()  # by step, then by row
    states, _ = gru(inputs.flatten(0, 1).index_select(0, order).unflatten(0, (length, batch)))
    in_place = states.flatten(0, 1).index_select(0, order.argsort()).unflatten(0, (batch, length))
    return in_place, states[priorities.count_nonzero(1) - 1, rows]
