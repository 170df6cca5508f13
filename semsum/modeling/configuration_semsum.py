import copy
import math
from typing import Any

from transformers import AutoConfig, PreTrainedConfig

from .checkpoint_format import format_version

GRAPH_ENCODERS = ("attention", "gcn", "none")

# The paper's Transformer: post-norm, ReLU, sinusoidal positions.
_PAPER_BACKBONE = {
    "model_type": "marian",
    "vocab_size": 50000,
    "d_model": 512,
    "encoder_layers": 4,
    "decoder_layers": 6,
    "encoder_attention_heads": 8,
    "decoder_attention_heads": 8,
    "encoder_ffn_dim": 2048,
    "decoder_ffn_dim": 2048,
    "activation_function": "relu",
    "scale_embedding": True,
    "pad_token_id": 0,
    "decoder_start_token_id": 2,
    "eos_token_id": 3,
    "forced_eos_token_id": None,
}


def _as_config(backbone: PreTrainedConfig | dict[str, Any] | None) -> PreTrainedConfig:
    if isinstance(backbone, PreTrainedConfig):
        return backbone
    settings = backbone or {}
    return AutoConfig.for_model(**(settings if "model_type" in settings else _PAPER_BACKBONE | settings))


def check_keyword_settings(size: int | None, weight: float) -> None:
    if size is not None and size < 1:
        raise ValueError(f"keyword_head_size is at least 1, not {size}.")
    if not 0 <= weight < math.inf:
        raise ValueError(f"keyword_weight is 0 or more, not {weight}.")


class SemSumConfig(PreTrainedConfig):
    """
    The defaults are the paper's model.

    Args:
        backbone_config: A Marian, BART or T5 config, or its dict with a `model_type`. With no encoder
            layers, the graph encoder reads the embeddings.
        graph_encoder: "attention" (SemSUM), "gcn" (the GCN baseline) or "none" (the Transformer).
        num_edge_labels: How many labels the tokenizer has, padding aside.
        graph_hidden_size: The graph encoder's width. If given, its output is added to the sentence
            encoder's and starts at zero, which keeps a pretrained backbone intact.
        graph_ffn_size: Four times the graph encoder's width, unless given.
        layer_aggregation: Combine all graph layers with a BiLSTM, rather than take the last.
        separate_maps: Map a relation differently for its head and for its tail.
        adjacency_edges: Also join each token to the next, with a label of its own.
        use_copy: Mix in a distribution over the source's tokens.
        copy_projection: Project the decoder's state before it meets the source's.
        copy_only_token_ids: Tokens that can be copied but never generated, such as digits.
        keyword_head_size: If given, the width of a head that predicts which of the source's words the
            headline holds. Beam search then ranks its finished beams by that too.
        keyword_weight: The head's say in the ranking. With 0 it has none.
    """

    model_type = "semsum"
    sub_configs = {"backbone_config": AutoConfig}
    keys_to_ignore_at_inference = ["past_key_values", "cache"]
    _auto_class = "AutoConfig"

    def __init__(
        self,
        backbone_config: PreTrainedConfig | dict[str, Any] | None = None,
        graph_encoder: str = "attention",
        num_edge_labels: int = 60,
        graph_layers: int = 3,
        graph_attention_heads: int = 4,
        graph_hidden_size: int | None = None,
        graph_ffn_size: int | None = None,
        graph_dropout: float = 0.1,
        layer_aggregation: bool = True,
        separate_maps: bool = True,
        adjacency_edges: bool = False,
        use_copy: bool = True,
        copy_projection: bool = False,
        copy_only_token_ids: list[int] | None = None,
        keyword_head_size: int | None = None,
        keyword_weight: float = 1.0,
        **kwargs: Any,
    ) -> None:
        kwargs["format_version"] = format_version(kwargs)
        backbone = _as_config(backbone_config)
        if not backbone.is_encoder_decoder:
            raise ValueError(f"the backbone must be an encoder-decoder, and {backbone.model_type} is not.")
        if graph_encoder not in GRAPH_ENCODERS:
            raise ValueError(f'graph_encoder is one of {", ".join(GRAPH_ENCODERS)}, not "{graph_encoder}".')
        if graph_layers < 1:
            raise ValueError('graph_layers is at least 1. For no graph, set graph_encoder to "none".')
        width = graph_hidden_size or backbone.hidden_size
        if graph_encoder == "attention" and width % graph_attention_heads:
            raise ValueError(
                f"{graph_attention_heads} graph attention heads do not divide a width of {width}."
            )
        check_keyword_settings(keyword_head_size, keyword_weight)
        self.backbone_config = backbone
        self.graph_encoder = graph_encoder
        self.num_edge_labels = num_edge_labels
        self.graph_layers = graph_layers
        self.graph_attention_heads = graph_attention_heads
        self.graph_hidden_size = graph_hidden_size
        self.graph_ffn_size = graph_ffn_size
        self.graph_dropout = graph_dropout
        self.layer_aggregation = layer_aggregation
        self.separate_maps = separate_maps
        self.adjacency_edges = adjacency_edges
        self.use_copy = use_copy
        self.copy_projection = copy_projection
        self.copy_only_token_ids = list(copy_only_token_ids or [])
        self.keyword_head_size = keyword_head_size
        self.keyword_weight = keyword_weight
        for name in ("pad_token_id", "bos_token_id", "eos_token_id", "decoder_start_token_id"):
            kwargs.setdefault(name, getattr(backbone, name, None))
        if kwargs["decoder_start_token_id"] is None:  # a T5 config names none, and starts from padding
            kwargs["decoder_start_token_id"] = kwargs["pad_token_id"]
        super().__init__(**kwargs | {"is_encoder_decoder": True})

    @property
    def hidden_size(self) -> int:
        return self.backbone_config.hidden_size

    @property
    def vocab_size(self) -> int:
        return self.backbone_config.vocab_size

    @vocab_size.setter
    def vocab_size(self, size: int) -> None:
        self.backbone_config.vocab_size = size

    def get_text_config(self, decoder: bool | None = None, encoder: bool | None = None) -> PreTrainedConfig:
        config = self.backbone_config.get_text_config(decoder=decoder, encoder=encoder)
        if decoder and not encoder and hasattr(config, "num_decoder_layers"):
            # generate() sizes its cache by this, and T5 would report its encoder's depth.
            config = copy.copy(config)
            config.num_hidden_layers = config.num_decoder_layers
        return config
