"""Decides whether the package's own search can stand in for the library's, and runs it for `generate()`."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import GenerationConfig, PreTrainedModel

from .beams import BeamSettings, Steer, beam_search
from .keywords import best_first, find_keywords
from .stepping import Stepper
from .stepping_acabs import ACAbsStepper
from .stepping_semsum import BartStepper, T5Stepper

_STEPPERS = {"bart": BartStepper, "marian": BartStepper, "t5": T5Stepper, "acabs": ACAbsStepper}
_INPUTS = ("input_ids", "attention_mask", "edges")
_COUNTS = (
    *("num_beams", "num_return_sequences", "no_repeat_ngram_size"),
    *("max_new_tokens", "max_length", "min_new_tokens", "min_length"),
    *("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id"),
)
_PENALTIES = ("repetition_penalty", "encoder_repetition_penalty", "length_penalty")
_UNDERSTOOD = {*_COUNTS, *_PENALTIES, "early_stopping", "use_cache", "transformers_version"}
# Other options do nothing at these values.
_IDLE = {"synced_gpus": False} | GenerationConfig._get_default_generation_params()
_IDLE |= dict.fromkeys(["output_attentions", "output_hidden_states", "output_logits"], False)
# Past this, scores reach the library's -1e9, and its results are an accident of rounding.
_MAX_LENGTH_PENALTY = 3


def stepper_class(model: PreTrainedModel) -> type[Stepper] | None:
    """None for a model whose `forward` may do more than its stepper: a subclass's, or one with hooks."""
    if "forward" not in vars(type(model)) or type(model).__module__.rpartition(".")[0] != __package__:
        return None
    backbone, output = getattr(model, "backbone", model), model.get_output_embeddings()
    parts = [part for part in (model, backbone, output, model.copy_head) if part is not None]
    if model.training or type(output) is not nn.Linear or any(map(is_hooked, parts)):
        return None
    return _STEPPERS.get(backbone.config.model_type)


def is_hooked(module: nn.Module) -> bool:
    """The library's own hooks, which only record hidden states, do not count."""
    hooks = [*module._forward_hooks.values(), *module._forward_pre_hooks.values()]
    return "forward" in vars(module) or any(
        not getattr(hook, "__module__", "").startswith("transformers.") for hook in hooks
    )


def beam_settings(model: PreTrainedModel, options: dict[str, Any]) -> BeamSettings | None:
    """`options` are `generate()`'s. None for any that the search lacks, and for values that are wrong."""
    options = dict(options)
    given: dict[str, Any] = {}
    for config in (model.generation_config, options.pop("generation_config", None)):
        given |= {
            key: value
            for key, value in (vars(config) if config else {}).items()
            if value is not None and not key.startswith("_")
        }
    if not options.keys() <= {*_UNDERSTOOD, *_IDLE, *vars(model.generation_config)}:
        return None
    if any(options.get(key, 0) is None for key in ("num_beams", "num_return_sequences", "length_penalty")):
        return None
    given = {key: value for key, value in (given | options).items() if value is not None}
    if isinstance(ends := given.get("eos_token_id"), list) and len(ends) == 1:
        given["eos_token_id"] = ends[0]  # the Trainer of Transformers 5.17 makes it a list
    others = given.keys() - _UNDERSTOOD
    if not all(type(given[key]) is type(_IDLE.get(key)) and given[key] == _IDLE[key] for key in others):
        return None
    are_counts = all(type(given.get(key, 0)) is int and given.get(key, 0) >= 0 for key in _COUNTS)
    penalties = {key: given.get(key, 1.0) for key in _PENALTIES}
    *factors, length_penalty = penalties.values()
    are_factors = all(isinstance(factor, float) and factor > 0 for factor in factors)
    if not (are_counts and are_factors and isinstance(length_penalty, int | float)):
        return None
    if not {"decoder_start_token_id", "eos_token_id"} <= given.keys():
        return None
    settings = BeamSettings(
        start_id=given["decoder_start_token_id"],
        end_id=given["eos_token_id"],
        pad_id=given.get("pad_token_id", given["eos_token_id"]),
        num_beams=given.get("num_beams", 1),
        num_return_sequences=given.get("num_return_sequences", 1),
        max_new_tokens=given.get("max_new_tokens", given.get("max_length", 0) - 1),
        min_new_tokens=given.get("min_new_tokens", given.get("min_length", 0) - 1),
        no_repeat_ngram_size=given.get("no_repeat_ngram_size", 0),
        **penalties,
        early_stopping=given.get("early_stopping", False),
    )
    return settings if _suits(model, settings) else None


def _suits(model: PreTrainedModel, settings: BeamSettings) -> bool:
    # Greedy search penalises logits, which only a copy head gives as log-probabilities.
    has_penalty = (settings.repetition_penalty, settings.encoder_repetition_penalty) != (1, 1)
    penalises_logits = settings.num_beams == 1 and has_penalty and model.copy_head is None
    positions = getattr(getattr(model, "backbone", model).config, "max_position_embeddings", None)
    return (
        not penalises_logits
        and 0 < settings.num_return_sequences <= settings.num_beams <= model.config.vocab_size / 2
        and max(settings.start_id, settings.end_id) < model.config.vocab_size
        and max(0, settings.min_new_tokens - 1) < settings.max_new_tokens <= (positions or torch.inf)
        and abs(settings.length_penalty) <= _MAX_LENGTH_PENALTY
        and settings.early_stopping in (True, False, "never")
    )


def search_in_torch(
    model: PreTrainedModel,
    kind: type[Stepper],
    inputs: dict[str, Tensor],
    settings: BeamSettings,
    steer: Steer | None = None,
) -> list[list[list[int]]]:
    """Each sentence's finished sequences of tokens, best first."""
    source = model.get_encoder()(**inputs)
    stepper = kind(model, settings.start_id, settings.end_id)
    state, memory = stepper.begin(source.last_hidden_state, source.source_ids, source.source_mask)
    is_in_source = None
    if settings.encoder_repetition_penalty != 1:  # as in the library, padding counts too
        nowhere = source.source_mask.new_zeros(len(source.source_ids), model.config.vocab_size).bool()
        is_in_source = nowhere.scatter(1, source.source_ids, True)
    found = beam_search(stepper, state, memory, settings, steer, is_in_source)
    return list(map(best_first, found, find_keywords(model, source)))


@torch.no_grad()
def search(model: PreTrainedModel, arguments: dict[str, Any]) -> Tensor | None:
    """What the library's `generate(**arguments)` returns, or None if only it can do the job."""
    inputs = {key: arguments[key] for key in _INPUTS if arguments.get(key) is not None}
    options = {key: value for key, value in arguments.items() if key not in (*_INPUTS, "labels")}
    kind = stepper_class(model)
    settings = beam_settings(model, options) if kind else None
    if not kind or not settings or not {"input_ids", "attention_mask"} <= inputs.keys():
        return None
    if "edges" in inputs and kind is ACAbsStepper:
        return None
    count = settings.num_return_sequences
    rows = [
        [settings.start_id, *ids]
        for found in search_in_torch(model, kind, inputs, settings)
        for ids in [*found, *[[settings.end_id]] * count][:count]
    ]
    # The library's beam search takes a padding id of 0 for none.
    padding = settings.pad_id if settings.num_beams == 1 else settings.pad_id or settings.end_id
    longest = max(map(len, rows))
    return torch.tensor(
        [row + [padding] * (longest - len(row)) for row in rows], device=inputs["input_ids"].device
    )
