"""What the summarizing models share: outputs and the loss."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import EncoderRepetitionPenaltyLogitsProcessor, GenerationMixin
from transformers.modeling_outputs import BaseModelOutput, Seq2SeqLMOutput

from .copying import IGNORED_LABEL, CopyMixture
from .saving import CheckpointModel
from .searching import search


@dataclass
class SourceEncoding(BaseModelOutput):
    """The source travels with its states, so that generate() expands it for each beam."""

    source_ids: Tensor | None = None
    source_mask: Tensor | None = None
    graph_attentions: tuple[Tensor, ...] | None = None


@dataclass
class SummarizerOutput(Seq2SeqLMOutput):
    """With copying, `logits` are log-probabilities. Attentions and gates need `output_attentions`."""

    copy_attentions: Tensor | None = None  # (batch, target, source)
    generation_gates: Tensor | None = None  # (batch, target): 1 generates, 0 copies
    graph_attentions: tuple[Tensor, ...] | None = None  # by layer, (batch, heads, edges, 2): at head, at tail
    label_log_probs: Tensor | None = None  # (batch, target), with `loss_only`; 0 at padding


class SummarizerModel(CheckpointModel, GenerationMixin):
    def generate(self, *args: Any, **kwargs: Any) -> Any:
        """As the library's, with the same tokens. Greedy and beam search take a leaner loop."""
        if kwargs.get("max_length") is not None:
            kwargs.setdefault("max_new_tokens", None)  # or the checkpoint's would overrule the caller
        if (
            not args
            and "input_ids" not in kwargs
            and isinstance(kwargs.get("encoder_outputs"), SourceEncoding)
        ):
            # `encoder_repetition_penalty` needs them, and the library would make some up.
            kwargs["input_ids"] = kwargs["encoder_outputs"].source_ids
        is_plain = not args or (len(args) == 1 and "input_ids" not in kwargs)
        found = search(self, dict(zip(["input_ids"], args, strict=False)) | kwargs) if is_plain else None
        return super().generate(*args, **kwargs) if found is None else found

    def _get_logits_processor(self, generation_config: Any, *args: Any, **kwargs: Any) -> Any:
        """Transformers 5.17 has one source a sentence for this penalty, and lays them on the first beams."""
        processors = super()._get_logits_processor(generation_config, *args, **kwargs)
        rows = max(generation_config.num_beams or 1, generation_config.num_return_sequences or 1)
        for processor in processors:
            is_ours = getattr(processor, "encoder_input_ids", None) is kwargs.get("encoder_input_ids")
            if isinstance(processor, EncoderRepetitionPenaltyLogitsProcessor) and is_ours:
                processor.encoder_input_ids = processor.encoder_input_ids.repeat_interleave(rows, 0)
        return processors

    def prepare_decoder_input_ids_from_labels(self, labels: Tensor) -> Tensor:
        shifted = functional.pad(labels[:, :-1], (1, 0), value=self.config.decoder_start_token_id)
        return shifted.masked_fill(shifted == IGNORED_LABEL, self.config.pad_token_id)


def per_label(total: Tensor, labels: Tensor, num_items_in_batch: Tensor | int | None) -> Tensor:
    """The Trainer counts labels over all accumulated batches and processes."""
    count = (labels != IGNORED_LABEL).sum() if num_items_in_batch is None else num_items_in_batch
    return total / torch.as_tensor(count, device=labels.device).clamp_min(1)


def summary_outputs(
    scores: CopyMixture | Tensor,
    labels: Tensor | None,
    num_items_in_batch: Tensor | int | None,
    loss_only: bool,
    output_attentions: bool,
) -> dict[str, Tensor | None]:
    """The fields of `SummarizerOutput` that follow from a mixture, or from plain logits."""
    fields: dict[str, Tensor | None] = {"loss": None}
    if labels is not None:
        if isinstance(scores, CopyMixture):
            log_probs = scores.label_log_probs(labels)
        else:
            logits = scores.flatten(0, 1).float()
            log_probs = -functional.cross_entropy(logits, labels.flatten(), reduction="none").view_as(labels)
        fields["loss"] = per_label(-log_probs.sum(), labels, num_items_in_batch)
        fields["label_log_probs"] = log_probs if loss_only else None
    if not isinstance(scores, CopyMixture):
        return fields | {"logits": scores}
    return fields | {
        "logits": None if loss_only else scores.log_probs(),
        "copy_attentions": scores.attention if output_attentions else None,
        "generation_gates": scores.gates if output_attentions else None,
    }
