"""Chooses how a pipeline's model runs, and keeps its int8 form in step with its weights."""

import threading
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..modeling.beams import BeamSettings
from ..modeling.searching import is_hooked, stepper_class
from ..tokenization.dm_parser import DMParser
from .decoding import ExactDecoder, Int8Decoder, Int8Graphs
from .parsing import Int8Parser

# Layers from elsewhere, such as adapters, have settings that a kept graph would not know of.
_EXPORTABLE = ("torch.nn.modules.", "transformers.", "semsum.")


class Engine:
    def __init__(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
        self.model, self.tokenizer = model, tokenizer
        self._modules = list(model.modules())
        # Fused optimizers leave no mark on a tensor, so a few of its bytes are watched.
        weights = [each.detach() for each in model.parameters() if each.is_cpu and each.is_contiguous()]
        as_bytes = (each.view(-1).view(torch.uint8).numpy() for each in weights)
        self._samples = [each[:: len(each) // 16 | 1] for each in as_bytes]
        self._state = self._current_state()
        self.stepper_class = stepper_class(model)
        self.has_int8 = (
            self.stepper_class is not None
            and model.device.type == "cpu"
            and all(type(each).__module__.startswith(_EXPORTABLE) for each in self._modules)
            and not any(map(is_hooked, self._modules))
        )
        self._graphs: dict[tuple[int, int], Int8Graphs] = {}
        self._parser: Int8Parser | None = None
        self._building = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Sessions and locks cannot be copied, so a copy starts afresh."""
        return Engine, (self.model, self.tokenizer)

    def serves(self, model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> bool:
        """False once the model was replaced, moved, hooked or trained."""
        return model is self.model and tokenizer is self.tokenizer and self._state == self._current_state()

    def parser(self, exact: bool) -> Any:
        parser = getattr(self.tokenizer, "parser", None)
        if exact or type(parser) is not DMParser:
            return parser
        with self._building:
            if self._parser is None or self._parser.files is not parser.files:
                self._parser = Int8Parser(parser)
            return self._parser

    def decoder(self, settings: BeamSettings, exact: bool) -> ExactDecoder | Int8Decoder:
        assert self.stepper_class
        if exact or not self.has_int8:
            return ExactDecoder(self.model, self.stepper_class)
        ends = settings.start_id, settings.end_id
        with self._building:
            if ends not in self._graphs:
                self._graphs[ends] = Int8Graphs(self.model, self.stepper_class, *ends)
        return Int8Decoder(self._graphs[ends])

    def _current_state(self) -> list[Any]:
        """This runs for every call, and `parameters()` would take three times as long."""
        state: list[Any] = [self.model.training, *(sample.tobytes() for sample in self._samples)]
        for module in self._modules:
            state += module._modules.values()
            if (module._forward_hooks or module._forward_pre_hooks) and is_hooked(module):
                state.append(module)
            for tensor in (*module._parameters.values(), *module._buffers.values()):
                if tensor is not None:
                    state += tensor.data_ptr(), tensor.is_inference() or tensor._version
        return state
