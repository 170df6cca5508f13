"""SemSUM (Jin, Wang and Wan, 2020): a graph encoder and a copy head around a library's Transformer."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForSeq2SeqLM, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutput
from transformers.utils import can_return_tuple

from .configuration_semsum import SemSumConfig
from .copying import CopyHead
from .graph_encoder import GraphEncoder
from .keywords import KeywordHead, find_keywords, keyword_head, rank_beam_output, written_tokens
from .summarizer import SourceEncoding, SummarizerModel, SummarizerOutput, per_label, summary_outputs

_TRUSTING_GATE = 3.0  # a pretrained backbone starts with 95% of the say, against the new copy head


def _has_attention_weights(model: PreTrainedModel) -> bool:
    """Fused kernels keep none, and would warn a caller who wants only the graph's and the copy head's."""
    return model.config._attn_implementation == "eager"


def _states_at(states: Tensor, places: Tensor) -> Tensor:
    return states.take_along_dim(places[..., None], 1)


def _attention_at(weights: Tensor, places: Tensor) -> Tensor:
    return weights.take_along_dim(places[:, None, :, None], 2).take_along_dim(places[:, None, None], 3)


def _by_layer(
    move: Callable[[Tensor, Tensor], Tensor], layers: tuple[Tensor, ...] | None, places: Tensor
) -> tuple[Tensor, ...] | None:
    if not layers or (places.diff() == 1).all():  # a copy would get no gradient
        return layers
    return tuple(layer if layer is None else move(layer, places) for layer in layers)  # None: not asked for


class SemSumEncoder(nn.Module):
    """The sentence encoder, then the graph encoder. It owns no weights: both belong to the model."""

    main_input_name = "input_ids"

    def __init__(self, sentence_encoder: PreTrainedModel, graph_encoder: GraphEncoder | None) -> None:
        super().__init__()
        self.sentence_encoder = sentence_encoder
        self.graph_encoder = graph_encoder

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        edges: Tensor | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        return_dict: bool = True,
    ) -> SourceEncoding:
        self.check(input_ids, edges)
        mask = (
            torch.ones_like(input_ids, dtype=torch.bool) if attention_mask is None else attention_mask.bool()
        )
        # Real tokens go first: positions and edges count from them, whichever side was padded.
        order = mask.argsort(dim=1, descending=True, stable=True)
        packed_mask = mask.gather(1, order)
        sentence = self.sentence_encoder(
            input_ids=input_ids.gather(1, order),
            attention_mask=packed_mask,
            output_attentions=output_attentions and _has_attention_weights(self.sentence_encoder),
            output_hidden_states=output_hidden_states,
        )
        states, graph_attentions = sentence.last_hidden_state, None
        if self.graph_encoder is not None:
            states, graph_attentions = self.graph_encoder(states, packed_mask, edges)
        places = order.argsort(dim=1)
        return SourceEncoding(
            last_hidden_state=_states_at(states, places),
            hidden_states=_by_layer(_states_at, sentence.hidden_states, places),
            attentions=_by_layer(_attention_at, sentence.attentions, places),
            source_ids=input_ids,
            source_mask=mask,
            graph_attentions=graph_attentions if output_attentions else None,
        )

    def check(self, input_ids: Tensor, edges: Tensor | None = None) -> None:
        limit = getattr(self.sentence_encoder.config, "max_position_embeddings", None)
        if limit and input_ids.shape[1] > limit:
            raise ValueError(
                f"a document has {input_ids.shape[1]} tokens, and the model takes {limit}. "
                "Tokenize with truncation=True."
            )
        if self.graph_encoder is None:
            return
        if edges is None:
            raise ValueError("this model needs a graph: pass `edges`, as in generate(**tokenizer(...)).")
        if edges.ndim != 3 or edges.shape[0] != len(input_ids) or edges.shape[2] != 3:
            raise ValueError(f"edges must be ({len(input_ids)}, edges, 3), not {tuple(edges.shape)}.")


class SemSumForConditionalGeneration(SummarizerModel):
    config_class = SemSumConfig
    supports_gradient_checkpointing = True
    _supports_sdpa = True

    def __init__(self, config: SemSumConfig) -> None:
        super().__init__(config)
        self.backbone = AutoModelForSeq2SeqLM.from_config(
            config.backbone_config, dtype=torch.get_default_dtype()
        )
        self.graph_encoder = GraphEncoder(config) if config.graph_encoder != "none" else None
        width = config.hidden_size
        self.copy_head = (
            CopyHead(width, width, config.copy_projection, config.copy_only_token_ids)
            if config.use_copy
            else None
        )
        self.keyword_head = KeywordHead(width, config.keyword_head_size) if config.keyword_head_size else None
        self.post_init()

    @classmethod
    def from_backbone(cls, name_or_path: str, **settings: Any) -> "SemSumForConditionalGeneration":
        """A new graph encoder and copy head around a pretrained model. `settings` go to `SemSumConfig`."""
        backbone = AutoModelForSeq2SeqLM.from_pretrained(
            name_or_path, dtype=torch.float32, **settings.pop("backbone_config", {})
        )
        settings.setdefault("graph_hidden_size", backbone.config.hidden_size)
        settings.setdefault("copy_projection", True)
        model = cls(SemSumConfig(backbone_config=backbone.config, **settings))
        model.backbone = backbone.train()
        model.post_init()  # records which of the loaded backbone's weights are tied
        if model.copy_head is not None:
            nn.init.constant_(model.copy_head.gate.bias, _TRUSTING_GATE)
        return model

    def _init_weights(self, module: nn.Module) -> None:
        """For the graph encoder and the heads. The backbone has its own."""
        if isinstance(module, nn.Linear):
            is_residual = self.graph_encoder is not None and module is self.graph_encoder.widen
            (nn.init.zeros_ if is_residual else nn.init.xavier_uniform_)(module.weight)
            if module.bias is not None:
                nn.init.zeros_(module.bias)
        elif isinstance(module, nn.Embedding | nn.LSTM | nn.LayerNorm):
            module.reset_parameters()

    def get_encoder(self, modality: str | None = None) -> SemSumEncoder:
        return SemSumEncoder(self.backbone.get_encoder(), self.graph_encoder)

    def get_decoder(self) -> PreTrainedModel:
        return self.backbone.get_decoder()

    def get_input_embeddings(self) -> nn.Module:
        return self.backbone.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Module) -> None:
        self.backbone.set_input_embeddings(value)

    def get_output_embeddings(self) -> nn.Module:
        return self.backbone.get_output_embeddings()

    def resize_token_embeddings(self, *args: Any, **kwargs: Any) -> nn.Embedding:
        # flan-t5's config claims tied embeddings, and the library would overwrite its output layer.
        config = self.backbone.config
        is_tied = self.get_output_embeddings().weight is self.get_input_embeddings().weight
        claimed, config.tie_word_embeddings = config.tie_word_embeddings, is_tied
        try:
            embeddings = self.backbone.resize_token_embeddings(*args, **kwargs)
        finally:
            config.tie_word_embeddings = claimed
        self.vocab_size = self.config.vocab_size  # as the library's method leaves it
        return embeddings

    def resize_edge_labels(self, count: int) -> None:
        """Makes room for more labels, after those that the model knows."""
        if self.graph_encoder is None:
            return
        old = self.graph_encoder.label_embeddings.weight.detach()
        added = torch.randn(count + 1 - len(old), old.shape[1]).to(old)
        self.graph_encoder.label_embeddings = nn.Embedding.from_pretrained(
            torch.cat([old, added]), freeze=False
        )
        self.config.num_edge_labels = count

    def new_keyword_head(self, size: int, weight: float) -> None:
        self.config.keyword_head_size, self.config.keyword_weight = size, weight
        self.keyword_head = KeywordHead(self.config.hidden_size, size).to(self.device, self.dtype)

    def _beam_search(self, input_ids: Tensor, *args: Any, generation_config: Any, **kwargs: Any) -> Any:
        """The library's loop, ranked as our own is."""
        if keyword_head(self) is None:
            return super()._beam_search(input_ids, *args, generation_config=generation_config, **kwargs)
        asked, every = generation_config, copy.copy(generation_config)
        every.num_return_sequences = asked.num_beams
        every.return_dict_in_generate = every.output_scores = True
        keywords = find_keywords(self, kwargs["encoder_outputs"], slice(None, None, asked.num_beams))
        output = super()._beam_search(input_ids, *args, generation_config=every, **kwargs)
        rank_beam_output(output, keywords, asked.num_return_sequences)
        if not asked.return_dict_in_generate:
            return output.sequences
        unasked = {} if asked.output_scores else {"scores": None, "sequences_scores": None}
        return type(output)(**{**output, **unasked})

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        attention_mask: Tensor | None = None,
        edges: Tensor | None = None,
        decoder_input_ids: Tensor | None = None,
        decoder_attention_mask: Tensor | None = None,
        encoder_outputs: SourceEncoding | None = None,
        labels: Tensor | None = None,
        use_cache: bool | None = None,
        output_attentions: bool | None = None,
        output_hidden_states: bool | None = None,
        num_items_in_batch: Tensor | int | None = None,
        loss_only: bool = False,
        keywords_only: bool = False,
        **kwargs: Any,
    ) -> SummarizerOutput:
        """
        edges: (batch, edges, 3) of head, label and tail, as `SemSumTokenizer` makes them.
        loss_only: Skip the mixture over the whole vocabulary, which the loss does not need.
        keywords_only: Give only the keyword head's loss. `labels` are then 1 or 0 for each source token.
        """
        output_attentions = self.config.output_attentions if output_attentions is None else output_attentions
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states
        source = encoder_outputs or self.get_encoder()(
            input_ids, attention_mask, edges, output_attentions, output_hidden_states
        )
        if keywords_only and labels is not None:
            return SummarizerOutput(loss=self._keyword_loss(source, labels, labels, num_items_in_batch))
        if decoder_input_ids is None:
            if labels is None:
                raise ValueError("pass `labels` or `decoder_input_ids`, or call generate().")
            decoder_input_ids = self.prepare_decoder_input_ids_from_labels(labels)
        decoded = self.backbone(
            encoder_outputs=BaseModelOutput(
                self._using_keyword_head(source.last_hidden_state), source.hidden_states, source.attentions
            ),
            attention_mask=source.source_mask,
            decoder_input_ids=decoder_input_ids,
            decoder_attention_mask=decoder_attention_mask,
            use_cache=use_cache if labels is None else False,
            output_attentions=output_attentions and _has_attention_weights(self.backbone),
            output_hidden_states=True,
            return_dict=True,
            **kwargs,
        )
        scores = decoded.logits
        if self.copy_head is not None:
            states = decoded.decoder_hidden_states[-1]
            scores = self.copy_head(
                scores, states, source.last_hidden_state, source.source_ids, source.source_mask
            )
        fields = {
            **decoded,
            **summary_outputs(scores, labels, num_items_in_batch, loss_only, output_attentions),
            "decoder_hidden_states": decoded.decoder_hidden_states if output_hidden_states else None,
        }
        if self.training and self.keyword_head is not None and labels is not None:
            # The head keeps up with a changing encoder. Its loss adds a gradient, but no value.
            targets = written_tokens(source, labels)
            loss = self._keyword_loss(source, targets, labels, num_items_in_batch)
            fields["loss"] = fields["loss"] + (loss - loss.detach())
        return SummarizerOutput(**fields, graph_attentions=source.graph_attentions)

    def _using_keyword_head(self, states: Tensor) -> Tensor:
        """The same states. Processes wait for a gradient of every weight, whoever makes the loss."""
        if self.keyword_head is None or not torch.is_grad_enabled():
            return states
        return states + 0 * sum(weight.sum() for weight in self.keyword_head.parameters())

    def _keyword_loss(
        self, source: SourceEncoding, targets: Tensor, labels: Tensor, count: Tensor | int | None
    ) -> Tensor:
        if self.keyword_head is None:
            raise ValueError("this model has no keyword head. Its config needs a keyword_head_size.")
        return per_label(self.keyword_head.summed_loss(source.last_hidden_state, targets), labels, count)
