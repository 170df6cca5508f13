from typing import Any

from transformers import PreTrainedConfig

from .checkpoint_format import format_version


class DMParserConfig(PreTrainedConfig):
    """
    The sizes of `DMParserModel`.

    Args:
        edge_labels: The relations that it can predict.
        draft_size: If not 0, the last layer reads a draft of the graph, whose queries have this width.
        valency_loss: The weight of a loss on each word's set of incoming and outgoing labels.
    """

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
        draft_size: int = 0,
        valency_loss: float = 0.0,
        **kwargs: Any,
    ) -> None:
        kwargs["format_version"] = format_version(kwargs)
        if draft_size and num_hidden_layers < 2:
            raise ValueError(
                "a draft stands between two layers. Raise num_hidden_layers, or set draft_size to 0."
            )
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
        self.draft_size = draft_size
        self.valency_loss = valency_loss
        super().__init__(**kwargs)
