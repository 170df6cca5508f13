"""Recurrent layers under autocast, and AC-ABS's bidirectional GRU. Equation numbers are AC-ABS's."""

from typing import Any

import torch
from torch import Tensor, nn


def recur(layer: nn.RNNBase, inputs: Tensor, *state: Tensor) -> Any:
    """`layer(inputs, *state)`, in a precision that is safe under autocast."""
    if inputs.is_cuda:
        # Autocast gives cuDNN float16 even when asked for bfloat16, and unscaled gradients then vanish.
        with torch.autocast("cuda", enabled=False):
            return layer(inputs.to(next(layer.parameters()).dtype), *state)
    if isinstance(layer, nn.LSTM) and inputs.is_cpu and torch.is_autocast_enabled("cpu"):
        # Torch picks the kernel before autocast casts, and AVX2 lacks that one in bfloat16.
        inputs = inputs.to(torch.get_autocast_dtype("cpu"))
    return layer(inputs, *state)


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
    states, _ = recur(gru, inputs.flatten(0, 1).index_select(0, order).unflatten(0, (length, batch)))
    in_place = states.flatten(0, 1).index_select(0, order.argsort()).unflatten(0, (batch, length))
    return in_place, states[priorities.count_nonzero(1) - 1, rows]
