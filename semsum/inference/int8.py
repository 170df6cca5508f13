"""Stand-ins for torch's layers that become ONNX Runtime's int8 operators when a module is exported."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

Module = TypeVar("Module", bound=nn.Module)
Range = tuple[float, float]

# Seven bits: without VNNI, x86 adds pairs of products in 16 bits, which eight would overflow.
_WEIGHT_LIMIT = 63
_NARROWEST = 64  # a narrower product is no quicker in int8


def int8_twin(
    module: Module, unused: Iterable[nn.Module] = (), ranges: Mapping[nn.Module, Range] | None = None
) -> Module:
    """A copy for export. It shares the weights that stay in float32. `ranges` bound layers' inputs."""
    replacements: dict[int, Any] = {id(part): nn.Identity() for part in unused}
    for part in module.modules():
        if id(part) in replacements:
            continue
        if type(part) is nn.Linear and min(part.weight.shape) >= _NARROWEST:
            replacements[id(part)] = Int8Linear(part, (ranges or {}).get(part))
        elif type(part) is nn.LSTM and part.num_layers == 1 and part.hidden_size >= _NARROWEST:
            replacements[id(part)] = Int8LSTM(part)
        else:
            for weight in part.parameters(recurse=False):
                replacements[id(weight)] = nn.Parameter(weight.detach().float(), requires_grad=False)
    twin = copy.deepcopy(module, replacements).float().eval()
    for part in twin.modules():
        if isinstance(part, PreTrainedModel):
            part.config._attn_implementation = "eager"
    return twin


def keep_rows_apart(twin: nn.Module, apart: bool) -> None:
    """
    Whether, from now on, no row of a linear layer's input may affect another's rounding.

    Else the whole input decides one scale, which is quick and fine, but the call must hold one sentence.
    """
    for part in twin.modules():
        if isinstance(part, Int8Linear):
            part.keeps_rows_apart = apart


def _quantized(weight: Tensor) -> tuple[Tensor, Tensor]:
    """An (outputs, inputs) matrix as (inputs, outputs) whole numbers, and each output's scale."""
    weight = weight.detach()
    integers = torch.empty(weight.shape[::-1], dtype=torch.int8)
    scales = torch.linalg.vector_norm(weight, torch.inf, dim=1).float().clamp_min(1e-12) / _WEIGHT_LIMIT
    for start in range(0, len(weight), 64):  # large temporaries would stay in the process's heap
        rows = slice(start, start + 64)
        integers[:, rows] = (weight[rows] / scales[rows, None]).round_().T
    return integers, scales


class _Operator(torch.autograd.Function):
    """One of ONNX Runtime's own operators. Tracing needs only the shape of its result."""

    @staticmethod
    def forward(context: Any, name: str, result: Tensor, attributes: dict[str, Any], *inputs: Any) -> Tensor:
        return result.clone()

    @staticmethod
    def symbolic(graph: Any, name: str, result: Any, attributes: dict[str, Any], *inputs: Any) -> Any:
        absent = graph.op("prim::Constant").setType(torch.OptionalType.ofTensor())
        output = graph.op(
            f"com.microsoft::{name}", *(absent if each is None else each for each in inputs), **attributes
        )
        return output.setType(result.type())


class _Bytes(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, step: Tensor, zero: Tensor) -> Tensor:
        return (values / step + zero).round().to(torch.uint8)

    @staticmethod
    def symbolic(graph: Any, values: Any, step: Any, zero: Any) -> Any:
        return graph.op("QuantizeLinear", values, step, zero)


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, input_range: Range | None) -> None:
        super().__init__()
        self.integers, self.scales = map(nn.Buffer, _quantized(linear.weight))
        self.bias = None if linear.bias is None else nn.Buffer(linear.bias.detach().float())
        self.weight = torch.empty(0)  # some modules ask for its type
        self.input_range, self.keeps_rows_apart = input_range, False

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.keeps_rows_apart:
            return self._operator(
                "DynamicQuantizeMatMul", inputs, inputs, self.integers, self.scales, None, self.bias
            )
        if self.input_range and self.input_range[0] < self.input_range[1]:
            return self._within(*self.input_range, inputs, None, self.bias)
        largest = inputs.abs().amax(-1, keepdim=True)  # a row of zeros gives any bytes, times 0
        products = self._within(-128 / 127, 1, inputs / largest) * largest
        return products if self.bias is None else products + self.bias

    def _within(self, low: float, high: float, inputs: Tensor, *rest: Tensor | None) -> Tensor:
        step = torch.tensor((high - low) / 255)
        zero = torch.tensor(round(-255 * low / (high - low)), dtype=torch.uint8)
        as_bytes = _Bytes.apply(inputs, step, zero)
        return self._operator(
            "MatMulIntegerToFloat", inputs, as_bytes, self.integers, step, self.scales, zero, *rest
        )

    def _operator(self, name: str, inputs: Tensor, *arguments: Tensor | None) -> Tensor:
        return _Operator.apply(name, inputs[..., :1] * self.scales, {}, *arguments)


class Int8LSTM(nn.Module):
    """One layer, from a state of zeros. It gives no cell states."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.hidden_size, self.batch_first = lstm.hidden_size, lstm.batch_first
        self.ways = ["", "_reverse"][: 1 + lstm.bidirectional]

        def by_way(name: str) -> list[Tensor]:
            """With the gates in ONNX's order."""
            gates = [getattr(lstm, f"{name}_l0{way}").detach().float().chunk(4) for way in self.ways]
            return [torch.cat([entry, output, forget, cell]) for entry, forget, cell, output in gates]

        self.weight, self.scales, self.loop_weight, self.loop_scales = (
            nn.Buffer(torch.stack(parts))
            for name in ("weight_ih", "weight_hh")
            for parts in zip(*map(_quantized, by_way(name)), strict=True)
        )
        self.bias = nn.Buffer(torch.cat([torch.stack(by_way(name)) for name in ("bias_ih", "bias_hh")], 1))
        self.zeros = nn.Buffer(torch.zeros_like(self.scales, dtype=torch.int8))

    def forward(self, inputs: Tensor) -> tuple[Tensor, tuple[Tensor, None]]:
        steps = inputs.transpose(0, 1) if self.batch_first else inputs
        # (steps, ways, batch, hidden)
        result = steps[:, None, :, :1] * self.scales[:, None, : self.hidden_size]
        arguments = (steps, self.weight, self.loop_weight, self.bias, None, None, None, None)
        scales = (self.scales, self.zeros, self.loop_scales, self.zeros)
        direction = "bidirectional" if len(self.ways) == 2 else "forward"
        attributes = {"hidden_size_i": self.hidden_size, "direction_s": direction}
        states = _Operator.apply("DynamicQuantizeLSTM", result, attributes, *arguments, *scales)
        last = torch.stack([states[-1, 0], states[0, -1]][: len(self.ways)])
        order = (2, 0, 1, 3) if self.batch_first else (0, 2, 1, 3)
        return states.permute(order).flatten(2), (last, None)
