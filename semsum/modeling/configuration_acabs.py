from typing import Any

from transformers import PreTrainedConfig

from .checkpoint_format import format_version


class ACAbsConfig(PreTrainedConfig):
    """
    The defaults are the paper's model for Gigaword.

    Args:
        hidden_size: The width of the decoder, and of each direction of the encoder.
        dropout: The share of features dropped from embeddings and states. The paper has none.
        use_copy: Mix in a distribution over the source's tokens, as SemSUM does.
        copy_only_token_ids: Tokens that can be copied but never generated, such as digits.
        tie_word_embeddings: Score words with their embeddings, which nearly halves a small model.
    """

    model_type = "acabs"
    keys_to_ignore_at_inference = ["past_key_values", "cache"]
    _auto_class = "AutoConfig"

    def __init__(
        self,
        vocab_size: int = 50000,
        embedding_size: int = 300,
        hidden_size: int = 500,
        dropout: float = 0.0,
        use_copy: bool = False,
        copy_only_token_ids: list[int] | None = None,
        tie_word_embeddings: bool = False,
        **kwargs: Any,
    ) -> None:
        kwargs["format_version"] = format_version(kwargs)
        if copy_only_token_ids and not use_copy:
            raise ValueError("copy-only tokens need use_copy, or the model could never write them.")
        self.vocab_size = vocab_size
        self.embedding_size = embedding_size
        self.hidden_size = hidden_size
        self.dropout = dropout
        self.use_copy = use_copy
        self.copy_only_token_ids = list(copy_only_token_ids or [])
        self.tie_word_embeddings = tie_word_embeddings
        tokens = {"pad_token_id": 0, "bos_token_id": 2, "decoder_start_token_id": 2, "eos_token_id": 3}
        super().__init__(**tokens | kwargs | {"is_encoder_decoder": True})

    @property
    def source_size(self) -> int:
        """The width of the encoder's states."""
        return 2 * self.hidden_size
