"""AC-ABS's actor (Li, Bing and Lam, 2018): a GRU encoder, and two GRU layers with attention between them."""

from dataclasses import dataclass
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.utils import can_return_tuple

from .configuration_acabs import ACAbsConfig
from .copying import IGNORED_LABEL, CopyHead, CopyMixture
from .recurrent import BiGRU, recur
from .summarizer import SourceEncoding, SummarizerModel, SummarizerOutput, summary_outputs

# Transformers renamed this argument and output during version 5.
CACHE_NAME = "cache" if "cache" in SummarizerOutput.__dataclass_fields__ else "past_key_values"


@dataclass
class ACAbsEncoding(SourceEncoding):
    attention_keys: Tensor | None = None  # (batch, source, hidden): the source's half of eq. 6
    final_states: Tensor | None = None  # (batch, 2 * hidden): what the critic sees, eq. 12


class DecoderState:
    """The cache of generate(): both layers' last states, each (1, batch, hidden)."""

    is_compileable = False

    def __init__(self, first: Tensor, second: Tensor, length: int = 0) -> None:
        self.first, self.second, self.length = first, second, length

    def reorder_cache(self, rows: Tensor) -> None:
        self.first, self.second = self.first[:, rows], self.second[:, rows]

    def get_seq_length(self, layer_idx: int = 0) -> int:
        return self.length


class SentenceDropout(nn.Dropout):
    """One mask for all of a sentence's tokens, as suits a recurrent network."""

    def forward(self, input: Tensor) -> Tensor:
        return input * super().forward(torch.ones_like(input[:, :1])) if self.training and self.p else input


class ACAbsEncoder(nn.Module):
    main_input_name = "input_ids"

    def __init__(self, config: ACAbsConfig) -> None:
        super().__init__()
        self.embeddings = nn.Embedding(config.vocab_size, config.embedding_size)
        self.gru = BiGRU(config.embedding_size, config.hidden_size)
        self.attention_key = nn.Linear(config.source_size, config.hidden_size)
        self.dropout = SentenceDropout(config.dropout)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool = True,
    ) -> ACAbsEncoding:
        mask = (torch.ones_like(input_ids) if attention_mask is None else attention_mask).bool()
        embedded = self.dropout(self.embeddings(input_ids))
        states, final_states = self.gru(embedded, mask)  # eq. 2, eq. 3
        states = self.dropout(states)
        return ACAbsEncoding(
            last_hidden_state=states,
            hidden_states=(embedded, states) if output_hidden_states else None,
            source_ids=input_ids,
            source_mask=mask,
            attention_keys=self.attention_key(states),
            final_states=final_states,
        )


class ACAbsDecoder(nn.Module):
    def __init__(self, config: ACAbsConfig) -> None:
        super().__init__()
        width = config.hidden_size
        self.start = nn.Linear(config.source_size, width)
        self.first = nn.GRU(config.embedding_size, width, batch_first=True)
        self.attention_query = nn.Linear(width, width, bias=False)
        self.attention_score = nn.Linear(width, 1, bias=False)
        self.second = nn.GRU(config.embedding_size + config.source_size, width, batch_first=True)
        self.dropout = SentenceDropout(config.dropout)

    def forward(
        self, embedded: Tensor, source: ACAbsEncoding, state: DecoderState | None
    ) -> tuple[Tensor, Tensor, Tensor, DecoderState]:
        """Both layers' (batch, target, hidden) states, the attention, and where to go on from."""
        state = state or self._first_state(source)
        embedded = self.dropout(embedded)
        # The first layer never sees the context, so each layer reads a whole summary in one call.
        first, first_end = recur(self.first, embedded, state.first)  # eq. 5
        # In a search, several rows share a source.
        attention = self._attend(first.reshape(source.last_hidden_state.shape[0], -1, first.shape[2]), source)
        context = (attention @ source.last_hidden_state).reshape(*first.shape[:2], -1)  # eq. 7
        second, second_end = recur(self.second, torch.cat([embedded, context], -1), state.second)  # eq. 8
        next_state = DecoderState(first_end, second_end, state.length + embedded.shape[1])
        return first, self.dropout(second), attention, next_state

    def _first_state(self, source: ACAbsEncoding) -> DecoderState:
        mask = cast(Tensor, source.source_mask)
        weights = mask / mask.sum(1, keepdim=True).clamp_min(1)
        mean = weights[:, None].to(source.last_hidden_state) @ source.last_hidden_state  # eq. 4
        start = self.start(mean.transpose(0, 1)).tanh().to(self.start.weight.dtype)
        return DecoderState(start, start)

    def _attend(self, states: Tensor, source: ACAbsEncoding) -> Tensor:
        keys, mask = cast(Tensor, source.attention_keys), cast(Tensor, source.source_mask)
        pairs = self.attention_query(states)[:, :, None] + keys[:, None]  # (batch, target, source, hidden)
        scores = self.attention_score(pairs.tanh_()).squeeze(-1)
        return scores.masked_fill(~mask[:, None], torch.finfo(scores.dtype).min).softmax(-1)  # eq. 6


class ACAbsForConditionalGeneration(SummarizerModel):
    config_class = ACAbsConfig
    _tied_weights_keys = {"lm_head.weight": "encoder.embeddings.weight"}
    _is_stateful = True  # cannot step back, so generate() refuses assisted decoding

    def __init__(self, config: ACAbsConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.encoder = ACAbsEncoder(config)
        self.decoder = ACAbsDecoder(config)
        is_tied = config.tie_word_embeddings
        self.to_embedding = nn.Linear(width, config.embedding_size) if is_tied else nn.Identity()
        self.output_scale = config.embedding_size**-0.5 if is_tied else 1.0
        self.lm_head = nn.Linear(config.embedding_size if is_tied else width, config.vocab_size)
        self.copy_head = (
            CopyHead(width, config.source_size, True, config.copy_only_token_ids) if config.use_copy else None
        )
        self.post_init()

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding | nn.GRU | nn.Linear):
            module.reset_parameters()

    @classmethod
    def _supports_default_dynamic_cache(cls) -> bool:
        return False

    def get_encoder(self, modality: str | None = None) -> ACAbsEncoder:
        return self.encoder

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.embeddings

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.encoder.embeddings = value

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        encoder_outputs: ACAbsEncoding | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        num_items_in_batch: Tensor | int | None = None,
        loss_only: bool = False,
        decoder_attention_mask: Tensor | None = None,
        **kwargs: Any,
    ) -> SummarizerOutput:
        """loss_only: Return only `loss` and `label_log_probs`, which is much cheaper."""
        output_attentions = self.config.output_attentions if output_attentions is None else output_attentions
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        source = encoder_outputs or self.encoder(input_ids, attention_mask, False, output_hidden_states)
        if decoder_input_ids is None:
            if labels is None:
                raise ValueError("pass `labels` or `decoder_input_ids`, or call generate().")
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
        if decoder_attention_mask is not None and (decoder_attention_mask.long().diff() > 0).any():
            raise ValueError("this decoder reads every token in order, so pad a summary on its right only.")
        embedded = self.encoder.embeddings(decoder_input_ids)
        cache = kwargs.get("cache") or kwargs.get("past_key_values")  # the library's models take either
        first, second, attention, state = self.decoder(embedded, source, cache)
        if loss_only and labels is not None:
            return self._loss(second, source, labels, num_items_in_batch)
        scores = self._with_copying(self._logits(second), second, source)
        fields: dict[str, Any] = summary_outputs(scores, labels, num_items_in_batch, False, output_attentions)
        return SummarizerOutput(
            **fields | {CACHE_NAME: state if use_cache else None},
            decoder_hidden_states=(embedded, first, second) if output_hidden_states else None,
            cross_attentions=(attention[:, None],) if output_attentions else None,
            encoder_last_hidden_state=source.last_hidden_state,
            encoder_hidden_states=source.hidden_states,
        )

    def _logits(self, states: Tensor) -> Tensor:
        return self.lm_head(self.output_features(states))  # eq. 9

    def output_features(self, states: Tensor) -> Tensor:
        return self.to_embedding(states) * self.output_scale

    def _with_copying(self, logits: Tensor, states: Tensor, source: ACAbsEncoding) -> CopyMixture | Tensor:
        if self.copy_head is None:
            return logits
        return self.copy_head(logits, states, source.last_hidden_state, source.source_ids, source.source_mask)

    def _loss(
        self, states: Tensor, source: ACAbsEncoding, labels: Tensor, count: Tensor | int | None
    ) -> SummarizerOutput:
        """Scoring the vocabulary is half of a step, so padding is left out: each real label becomes a row."""
        real = (labels != IGNORED_LABEL).nonzero(as_tuple=True)
        targets = labels[real][:, None]  # (tokens, 1)
        scores = self._with_copying(self._logits(states[real][:, None]), states, source)
        if isinstance(scores, CopyMixture):
            log_probs = CopyMixture(
                scores.generated,
                scores.attention[real][:, None],
                scores.gate_logits[real][:, None],
                scores.source_ids[real[0]],
            ).label_log_probs(targets)[:, 0]
        else:
            log_probs = -functional.cross_entropy(scores[:, 0].float(), targets[:, 0], reduction="none")
        count = torch.as_tensor(len(targets) if count is None else count, device=labels.device)
        return SummarizerOutput(
            loss=-log_probs.sum() / count.clamp_min(1),  # eq. 10
            label_log_probs=log_probs.new_zeros(labels.shape).index_put(real, log_probs),
        )
