from typing import Any

from transformers import PreTrainedConfig

from .checkpoint_format import format_version


class DMParserConfig(PreTrainedConfig):
    """The sizes of `DMParserModel`. `edge_labels` names the relations that it can predict."""

    model_type = "dm-parser"

    def __init__(
        self,
        edge_labels: list[str] | None = None,
        vocab_size: int = 14000,
        embedding_size: int = 128,
        hidden_size: int = 256,
        num_hidden_layers: int = 3,
        edge_size: int = 256,
        label_size: int = 64,
        max_distance: int = 24,
        dropout: float = 0.2,
        word_dropout: float = 0.05,
        unk_token_id: int = 1,
        **kwargs: Any,
    ) -> None:
        kwargs["format_version"] = format_version(kwargs)
        self.edge_labels = list(edge_labels or [])
        self.vocab_size = vocab_size
        self.embedding_size = embedding_size
        self.hidden_size = hidden_size
        self.num_hidden_layers = num_hidden_layers
        self.edge_size = edge_size
        self.label_size = label_size
        self.max_distance = max_distance
        self.dropout = dropout
        self.word_dropout = word_dropout
        self.unk_token_id = unk_token_id
        super().__init__(**kwargs)
