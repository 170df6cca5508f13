"""Runs a module's method in ONNX Runtime. Its graph is traced once and kept on disk, without the weights."""

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from inspect import isroutine
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from huggingface_hub import constants
from torch import Tensor, nn

from ..data import atomic_output

_PREPARING = threading.Lock()  # the exporter has global state


class Exported:
    """
    Calls `function(module, *arrays)`. Of the arrays' sizes, those at `varying` dimensions may change.

    `identity` must hold whatever decides the graph, beyond the code and the module's layers.
    """

    def __init__(
        self, module: nn.Module, function: Callable[..., Any], identity: Any, varying: Sequence[int]
    ) -> None:
        self._traced = _Traced(module, function).eval()
        self._identity, self._varying = [function.__name__, identity, _layout(module)], varying
        self._session: onnxruntime.InferenceSession | None = None

    def __call__(self, *arrays: np.ndarray) -> list[np.ndarray]:
        session = self._session or self._start(arrays)
        inputs = {name: arrays[place] for name, place in self._places.items()}
        return session.run(self._outputs, inputs | self._tables)

    def _start(self, examples: Sequence[np.ndarray]) -> onnxruntime.InferenceSession:
        with _PREPARING:
            self._session = self._session or self._new_session(examples)
        return self._session

    def _new_session(self, examples: Sequence[np.ndarray]) -> onnxruntime.InferenceSession:
        weights = self._traced.state_dict()
        shapes = {name: (weight.shape, weight.dtype) for name, weight in weights.items()}
        key = sha256(repr([_code(), self._identity, len(examples), shapes]).encode()).hexdigest()
        path = Path(constants.HF_ASSETS_CACHE, "semsum", f"{key[:32]}.graph")
        stored = _read(path)
        graph = stored or _trace(self._traced, list(map(torch.tensor, examples)), self._varying, weights)
        used = {name: weight for name, weight in weights.items() if _location(name).encode() in graph}
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(w.contiguous().numpy()) for w in used.values()]
        options = onnxruntime.SessionOptions()
        options.add_external_initializers(list(used), values)
        options.intra_op_num_threads = 1  # more would change the order of sums, and so the headlines
        options.enable_mem_pattern = False  # it would plan anew for every shape
        options.log_severity_level = 4  # errors are raised too
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._outputs = [each.name for each in session.get_outputs()]
        self._weights = values  # the session may go on reading them
        names = [each.name for each in session.get_inputs()]
        self._places = {name: int(name.removeprefix("input_")) for name in names if name not in weights}
        self._tables = {name: weights[name].contiguous().numpy() for name in names if name in weights}
        if not stored:
            _write(path, graph)
        return session


def _layout(module: nn.Module) -> list[Any]:
    """Each layer's kind and plain settings."""
    return [
        [
            name,
            type(part).__module__,
            type(part).__name__,
            {key: _plain(value) for key, value in vars(part).items()},
        ]
        for name, part in module.named_modules()
    ]


def _plain(value: Any) -> Any:
    is_plain = isinstance(value, int | float | str)
    return value if is_plain else getattr(value, "__qualname__", None) if isroutine(value) else None


def _read(path: Path) -> bytes | None:
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:32] == sha256(stored[32:]).digest():
            return stored[32:]
    return None


def _write(path: Path, graph: bytes) -> None:
    with suppress(OSError):  # a read-only home costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_output(path, binary=True) as file:
            file.write(sha256(graph).digest() + graph)


class _Traced(nn.Module):
    def __init__(self, module: nn.Module, function: Callable[..., Any]) -> None:
        super().__init__()
        self.module, self.function = module, function

    def forward(self, *inputs: Tensor) -> Any:
        return self.function(self.module, *inputs)


def _trace(
    module: nn.Module, examples: list[Tensor], varying: Sequence[int], weights: dict[str, Tensor]
) -> bytes:
    import onnx

    names = [f"input_{place}" for place in range(len(examples))]
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), torch.no_grad(), torch.autocast("cpu", enabled=False):
        # The newer exporter takes over ten times as long, which a user would wait for.
        torch.onnx.export(
            module,
            tuple(examples),
            file,  # type: ignore[arg-type]
            dynamo=False,
            input_names=names,
            dynamic_axes={
                name: [axis for axis in varying if axis < each.ndim]
                for name, each in zip(names, examples, strict=True)
            },
            export_params=False,
            keep_initializers_as_inputs=True,  # or weights that happen to be equal become one
            do_constant_folding=False,
            opset_version=20,
        )
    model = onnx.load_from_string(file.getvalue())
    needed = {name for node in model.graph.node for name in node.input}
    # A session would copy an embedding table, so it stays an input.
    tables = {node.input[0] for node in model.graph.node if node.op_type == "Gather"}
    tables &= {name for name, weight in weights.items() if weight.numel() > 1_000_000}
    for given in [each for each in model.graph.input if each.name in weights.keys() - tables]:
        model.graph.input.remove(given)
        if given.name in needed:
            model.graph.initializer.add(
                name=given.name,
                data_type=given.type.tensor_type.elem_type,
                dims=weights[given.name].shape,
                data_location=onnx.TensorProto.EXTERNAL,
                external_data=[{"key": "location", "value": _location(given.name)}],
            )
    return model.SerializeToString()


def _location(name: str) -> str:
    """No such file is read: the weight is handed over in memory."""
    return f"weight({name})"


@cache
def _code() -> list[str]:
    package = Path(__file__).parents[1]
    files = sorted(
        path for part in ("modeling", "tokenization", "inference") for path in package.glob(f"{part}/*.py")
    )
    digest = sha256(b"".join(path.read_bytes() for path in files)).hexdigest()
    return [digest, torch.__version__, transformers.__version__]
