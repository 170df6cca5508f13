"""Runs a module's method in ONNX Runtime. Its graph is traced once and kept on disk, without the weights."""

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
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

    `identity` must hold whatever decides the graph, beyond the code and the shapes of the weights.
    """

    def __init__(
        self, module: nn.Module, function: Callable[..., Any], identity: Any, varying: Sequence[int]
    ) -> None:
        self._traced = _Traced(module, function).eval()
        self._identity, self._varying = identity, varying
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
        graph = self._graph(examples, weights)
        used = {name: weight for name, weight in weights.items() if _location(name).encode() in graph}
        values = [onnxruntime.OrtValue.ortvalue_from_numpy(w.contiguous().numpy()) for w in used.values()]
        options = onnxruntime.SessionOptions()
        options.add_external_initializers(list(used), values)
        options.intra_op_num_threads = 1  # more would change the order of sums, and so the headlines
        options.enable_mem_pattern = False  # it would plan anew for every shape
        options.log_severity_level = 3
        session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._outputs = [each.name for each in session.get_outputs()]
        self._weights = values  # the session may go on reading them
        names = [each.name for each in session.get_inputs()]
        self._places = {name: int(name.removeprefix("input_")) for name in names if name not in weights}
        self._tables = {name: weights[name].contiguous().numpy() for name in names if name in weights}
        return session

    def _graph(self, examples: Sequence[np.ndarray], weights: dict[str, Tensor]) -> bytes:
        shapes = {name: (weight.shape, weight.dtype) for name, weight in weights.items()}
        key = repr([_code(), self._traced.function.__name__, self._identity, len(examples), shapes])
        path = Path(constants.HF_ASSETS_CACHE, "semsum", f"{sha256(key.encode()).hexdigest()[:32]}.graph")
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:32] == sha256(stored[32:]).digest():
                return stored[32:]
        graph = _trace(self._traced, [torch.tensor(array) for array in examples], self._varying, weights)
        with suppress(OSError):  # a read-only home costs only time
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_output(path, binary=True) as file:
                file.write(sha256(graph).digest() + graph)
        return graph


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
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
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
