"""Steps for AC-ABS's decoder."""

from collections.abc import Sequence
from types import SimpleNamespace

from torch import Tensor

from .stepping import Stepper, Tensors


class ACAbsStepper(Stepper):
    state_count = 2

    def encode(self, input_ids: Tensor, *edges: Tensor) -> Tensor:
        return self.model.encoder(input_ids).last_hidden_state

    def _output_layer(self) -> tuple[Tensor, Tensor]:
        return self.model.lm_head.weight, self.model.lm_head.bias

    def _begin(self, states: Tensor, mask: Tensor) -> tuple[Tensors, Tensors]:
        memory = [states, mask, self.model.encoder.attention_key(states)]
        start = self.model.decoder._first_state(_encoding(*memory))
        return [start.first.transpose(0, 1), start.second.transpose(0, 1)], memory

    def _decode(
        self, tokens: Tensor, position: int, parents: Tensor, state: Sequence[Tensor], memory: Tensors
    ) -> tuple[Tensor, Tensor, Tensors]:
        width = self.model.config.hidden_size
        first, second = (
            layer.gather(1, parents[:, :, None].expand(-1, -1, width)).reshape(1, -1, width)
            for layer in state
        )
        embedded = self.model.encoder.embeddings(tokens.reshape(-1, 1))
        before = SimpleNamespace(first=first, second=second, length=0)
        layers = self.model.decoder(embedded, _encoding(*memory), before)[:2]
        first, second = (layer.reshape(*tokens.shape, width) for layer in layers)
        return second, self.model.output_features(second), [first, second]


def _encoding(states: Tensor, mask: Tensor, keys: Tensor) -> SimpleNamespace:
    return SimpleNamespace(last_hidden_state=states, source_mask=mask, attention_keys=keys)
