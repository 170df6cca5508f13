"""Starts a BART-config backbone from a BERT-like encoder, whose layers have the same form."""

from typing import Any

import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModel, PreTrainedModel

from .vocabulary import pretrained_rows

_BART_NAMES = {
    "attention.self.query": "self_attn.q_proj",
    "attention.self.key": "self_attn.k_proj",
    "attention.self.value": "self_attn.v_proj",
    "attention.output.dense": "self_attn.out_proj",
    "attention.output.LayerNorm": "self_attn_layer_norm",
    "intermediate.dense": "fc1",
    "output.dense": "fc2",
    "output.LayerNorm": "final_layer_norm",
}


def bart_settings(pretrained: str) -> dict[str, Any]:
    """A `backbone_config` whose encoder has the pretrained one's shape."""
    config = AutoConfig.from_pretrained(pretrained)
    if config.model_type != "bert":
        raise ValueError(f"encoder_from takes a BERT model, and {pretrained} is a {config.model_type}.")
    return {
        "model_type": "bart",
        "d_model": config.hidden_size,
        "activation_function": config.hidden_act,
        "max_position_embeddings": config.max_position_embeddings,
        "encoder_layers": config.num_hidden_layers,
        "decoder_layers": 2,
        **{f"{side}_attention_heads": config.num_attention_heads for side in ("encoder", "decoder")},
        **{f"{side}_ffn_dim": config.intermediate_size for side in ("encoder", "decoder")},
    }


@torch.no_grad()
def load_bert_encoder(backbone: PreTrainedModel, pretrained: str, vocabulary: Tokenizer) -> None:
    """Fills the encoder, and the embeddings of both sides."""
    bert = AutoModel.from_pretrained(pretrained)
    embeddings = bert.embeddings
    backbone.get_input_embeddings().weight.copy_(
        embeddings.word_embeddings.weight[pretrained_rows(vocabulary, pretrained)]
    )
    # BERT's first position holds [CLS], which our documents do without.
    positions = embeddings.position_embeddings.weight[1:] + embeddings.token_type_embeddings.weight[0]
    for side in (backbone.get_encoder(), backbone.get_decoder()):
        table = side.embed_positions.weight[side.embed_positions.offset :][: len(positions)]
        table.copy_(positions[: len(table)])
        side.layernorm_embedding.load_state_dict(embeddings.LayerNorm.state_dict())
    for ours, theirs in zip(backbone.get_encoder().layers, bert.encoder.layer, strict=False):
        for bert_name, bart_name in _BART_NAMES.items():
            ours.get_submodule(bart_name).load_state_dict(theirs.get_submodule(bert_name).state_dict())
