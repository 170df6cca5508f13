"""
Steps for the library's Transformer decoders. They read a sentence's beams as if these were its next tokens,
so the source's keys and values are there once, and a mask shows each beam its own ancestors.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import DynamicCache, DynamicLayer, EncoderDecoderCache

from .stepping import Stepper, Tensors


class TreeCache(EncoderDecoderCache):
    """The keys and values of every beam there has been. It only grows: nothing is reordered or repeated."""

    def __init__(self, own: Sequence[Tensor], source: Sequence[Tensor], positions: Tensor) -> None:
        super().__init__(_holding(own), _holding(source))
        self.is_updated = dict.fromkeys(range(len(source) // 2), True)
        self.positions = positions

    @property
    def own(self) -> Tensors:
        return [part for layer in self.self_attention_cache.layers for part in (layer.keys, layer.values)]

    def get_seq_length(self, layer_idx: int = 0) -> Tensor:
        return self.positions


def _holding(keys_and_values: Sequence[Tensor]) -> DynamicCache:
    """`update` would copy them."""
    cache = DynamicCache()
    for keys, values in zip(keys_and_values[::2], keys_and_values[1::2], strict=True):
        layer = DynamicLayer()
        layer.keys, layer.values, layer.is_initialized = keys, values, True
        cache.layers.append(layer)
    return cache


class BartStepper(Stepper):
    """Marian's decoder has the same form."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state_count = 1 + len(self._source_projections())

    def encode(self, input_ids: Tensor, *edges: Tensor) -> Tensor:
        states = self.model.backbone.get_encoder()(input_ids)[0]
        if self.model.graph_encoder is None:
            return states
        return self.model.graph_encoder(states, input_ids >= 0, *edges)[0]

    def _output_layer(self) -> tuple[Tensor, Tensor]:
        return self.model.backbone.lm_head.weight, self.model.backbone.final_logits_bias[0]

    def _source_projections(self) -> list[tuple[nn.Module, int]]:
        """Each layer's for keys, then for values, with the size of a head."""
        attentions = [layer.encoder_attn for layer in self.model.get_decoder().layers]
        return [(part, each.head_dim) for each in attentions for part in (each.k_proj, each.v_proj)]

    def _begin(self, states: Tensor, mask: Tensor) -> tuple[Tensors, Tensors]:
        source = [
            projection(states).reshape(*states.shape[:2], -1, head_size).transpose(1, 2).contiguous()
            for projection, head_size in self._source_projections()
        ]
        hidden = (~mask).to(states.dtype)[:, None, None] * torch.finfo(states.dtype).min
        state = [hidden[:, 0, :, :0], *(part[:, :, :0] for part in source)]
        # Keys are kept the way round in which they are multiplied.
        source[::2] = [keys.transpose(2, 3).contiguous() for keys in source[::2]]
        return state, [hidden, *source]

    def _decode(
        self, tokens: Tensor, position: int, parents: Tensor, state: Sequence[Tensor], memory: Tensors
    ) -> tuple[Tensor, Tensor, Tensors]:
        (hidden, *own), (source_hidden, *source) = state, memory
        source[::2] = [keys.transpose(2, 3) for keys in source[::2]]
        beams = torch.arange(tokens.shape[1], device=tokens.device)
        others = (beams[:, None] != beams).to(hidden.dtype) * torch.finfo(hidden.dtype).min
        inherited = hidden.gather(1, parents[:, :, None].expand(-1, -1, hidden.shape[2]))
        hidden = torch.cat([inherited, others.expand(tokens.shape[0], -1, -1)], 2)
        # The decoder adds 0, 1, 2... to the cache's length, and all beams stand at one position.
        cache = TreeCache(own, source, position - beams)
        unused_states = source_hidden[:, 0].transpose(1, 2)  # the cache has all that is needed of the source
        states, features = self._run(tokens, hidden[:, None], unused_states, source_hidden, cache)
        return states, features, [hidden, *cache.own]

    def _run(
        self, tokens: Tensor, hidden: Tensor, source: Tensor, source_hidden: Tensor, cache: TreeCache
    ) -> tuple[Tensor, Tensor]:
        # By position, since the cache's name changed during version 5.
        states = self.model.get_decoder()(tokens, hidden, source, source_hidden, cache)[0]
        return states, states


class T5Stepper(BartStepper):
    """T5 would take a key's place in the cache for its position, so its blocks are given their bias."""

    has_outliers = True

    def _output_layer(self) -> tuple[Tensor, Tensor]:
        weight = self.model.backbone.lm_head.weight
        return weight, weight.new_zeros(len(weight))

    def _source_projections(self) -> list[tuple[nn.Module, int]]:
        attentions = [block.layer[1].EncDecAttention for block in self.model.get_decoder().block]
        return [(part, each.key_value_proj_dim) for each in attentions for part in (each.k, each.v)]

    def _run(
        self, tokens: Tensor, hidden: Tensor, source: Tensor, source_hidden: Tensor, cache: TreeCache
    ) -> tuple[Tensor, Tensor]:
        decoder, position = self.model.get_decoder(), cache.positions[:1]
        # Among the keys that a beam may see, there is one for each position.
        positions = ((hidden[:, 0] == 0).long().cumsum(2) - 1).clamp_min(0)
        by_position = decoder.block[0].layer[0].SelfAttention.compute_bias(1, hidden.shape[3], None, position)
        bias = nn.functional.embedding(positions, by_position[0, :, 0].transpose(0, 1)).permute(0, 3, 1, 2)
        states, no_bias = decoder.embed_tokens(tokens), source_hidden.new_zeros(1)
        for block in decoder.block:
            states = block(states, hidden, bias, source, source_hidden, no_bias, cache)[0]
        states = decoder.final_layer_norm(states)
        return states, states * (decoder.config.d_model**-0.5 if decoder.config.scale_decoder_outputs else 1)
