"""Builds the model and the tokenizer that a recipe names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from transformers import (
    AutoConfig,
    AutoTokenizer,
    GenerationConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from ..inference.loading import load_summarizer, locate_model
from ..modeling.configuration_acabs import ACAbsConfig
from ..modeling.configuration_semsum import SemSumConfig
from ..modeling.modeling_acabs import ACAbsForConditionalGeneration
from ..modeling.modeling_semsum import SemSumForConditionalGeneration
from ..tokenization.dm_parser import DMParser
from ..tokenization.tokenization_semsum import SemSumTokenizer
from .lora import LoraSettings, add_lora
from .settings import checked_settings, declared_types, types_of_defaults
from .sources import Source
from .vocabulary import (
    SPECIAL_TOKENS,
    count_characters,
    count_words,
    cut_wordpiece,
    reduced_embeddings,
)
from .warm_start import bart_settings, load_bert_encoder

# Below this share of a user's edges, the parser's labels are another scheme, and its graphs would mislead.
_SAME_SCHEME = 0.95
_USUAL_PARSER = "auto"  # a trained model's own, or else the bundled one
_VOCABULARIES = {"words": count_words, "characters": count_characters}
# Each type of new model, and the keys that can give it pretrained weights.
_WARM_STARTS = {"semsum": ("backbone", "encoder_from"), "acabs": ("embeddings_from",)}


@dataclass
class ModelArguments:
    model_name_or_path: str | None = None  # a trained seq2seq model to go on from; or else a new one:
    model_type: str = "semsum"  # or "acabs"
    backbone: str | None = None  # SemSUM around a pretrained BART or T5
    lora: dict[str, Any] | None = None  # `LoraSettings`: the backbone is frozen, and is not saved
    encoder_from: str | None = None  # SemSUM on a pretrained BERT's encoder and vocabulary
    embeddings_from: str | None = None  # AC-ABS on a pretrained BERT's embeddings and vocabulary
    vocabulary: str = "words"  # or "characters": what a model with nothing pretrained reads
    model_config: dict[str, Any] = field(default_factory=dict)
    vocab_size: int = 50000
    copy_only: str | None = None  # a pattern: tokens that hold it are copied, never generated
    parser: str | None = _USUAL_PARSER
    generation: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key, choices in {"model_type": list(_WARM_STARTS), "vocabulary": list(_VOCABULARIES)}.items():
            if getattr(self, key) not in choices:
                raise ValueError(f'{key} is {" or ".join(choices)}, not "{getattr(self, key)}".')
        warm_starts = [key for keys in _WARM_STARTS.values() for key in keys if getattr(self, key)]
        if len(warm_starts) + bool(self.model_name_or_path) > 1:
            raise ValueError(
                "give only one of model_name_or_path, backbone, encoder_from and embeddings_from."
            )
        if warm_starts and warm_starts[0] not in _WARM_STARTS[self.model_type]:
            own = " or ".join(_WARM_STARTS[self.model_type])
            raise ValueError(f"model_type {self.model_type} takes {own}, not {warm_starts[0]}.")
        if warm_starts and self.vocabulary != "words":
            raise ValueError(
                f"{warm_starts[0]} brings its own vocabulary, so it cannot read {self.vocabulary}."
            )
        for key in ("model_config", "vocab_size", "vocabulary", "copy_only"):
            if self.model_name_or_path and getattr(self, key) != getattr(ModelArguments, key, {}):
                raise ValueError(f"{key} describes a new model, so it cannot go with model_name_or_path.")
        if self.lora is not None:
            if not self.backbone:
                raise ValueError("lora adapts a pretrained backbone, so it goes only with the key backbone.")
            self.lora = checked_settings(self.lora, declared_types(LoraSettings), "lora")
            LoraSettings(**self.lora)  # a wrong value should not wait for the download
        try:
            re.compile(self.copy_only or "")
        except re.error as error:
            raise ValueError(f"copy_only is not a regular expression: {error}.") from None
        self.generation = checked_settings(self.generation, _generation_types(), "generation")


def _generation_types() -> dict[str, Any]:
    defaults = GenerationConfig().to_dict() | GenerationConfig._get_default_generation_params()
    lengths = dict.fromkeys(["max_new_tokens", "min_new_tokens"], int | None)
    return types_of_defaults(defaults) | lengths | {"early_stopping": bool | str}


def build_summarizer(
    arguments: ModelArguments,
    sources: Sequence[Source],
    held_out: Sequence[Source],
    max_source_length: int,
    max_target_length: int,
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A new vocabulary comes from `sources` alone. Edge labels also come from the `held_out` graphs."""
    if arguments.model_name_or_path:
        model, tokenizer = _load_trained(arguments, [*sources, *held_out])
    elif arguments.model_type == "acabs":
        model, tokenizer = _new_acabs(arguments, sources)
    else:
        model, tokenizer = _new_semsum(arguments, sources, held_out)

    positions = getattr(model.config.get_text_config(), "max_position_embeddings", None)
    for key, length in {
        "max_source_length": max_source_length,
        "max_target_length": max_target_length,
    }.items():
        if not 1 < length <= (positions or length):
            raise ValueError(
                f"{key} is {length}, but this model takes 2 to {positions or 'any number of'} tokens."
            )
    if not arguments.model_name_or_path:
        tokenizer.model_max_length = positions or max(max_source_length, 512)
    _set_generation(model.generation_config, arguments.generation, max_target_length)
    return model.train(), tokenizer


def _set_generation(config: GenerationConfig, settings: dict[str, Any], max_target_length: int) -> None:
    if "max_length" in settings:
        config.max_new_tokens = None  # or the checkpoint's would overrule it
    config.update(**settings)
    if config.max_new_tokens is None and config.max_length is None:
        config.max_new_tokens = max_target_length  # the library would stop at 20
    config.validate(strict=True)  # now, rather than when the first checkpoint is saved


def _load_trained(
    arguments: ModelArguments, sources: Sequence[Source]
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    summarizer = load_summarizer(arguments.model_name_or_path, device="cpu")
    model, tokenizer = summarizer.model, summarizer.tokenizer
    if getattr(tokenizer, "edge_labels", None):
        parser = tokenizer.parser if arguments.parser == _USUAL_PARSER else _load_parser(arguments.parser)
        graph_settings = _graph_settings(parser, tokenizer.edge_labels, sources)
        tokenizer = SemSumTokenizer.from_tokenizer(tokenizer, **graph_settings)
        model.resize_edge_labels(len(tokenizer.edge_labels))
    return model, tokenizer


def _new_semsum(
    arguments: ModelArguments, sources: Sequence[Source], held_out: Sequence[Source]
) -> tuple[PreTrainedModel, SemSumTokenizer]:
    settings = checked_settings(arguments.model_config, declared_types(SemSumConfig), "model_config")
    settings["backbone_config"] = _backbone_settings(arguments, settings.get("backbone_config") or {})
    graph_settings = {}
    if settings.get("graph_encoder") != "none":
        parser = _load_parser("dm-parser" if arguments.parser == _USUAL_PARSER else arguments.parser)
        graph_settings = _graph_settings(parser, [], [*sources, *held_out])
    tokenizer = _new_tokenizer(arguments, sources, graph_settings)
    settings |= {
        "num_edge_labels": len(tokenizer.edge_labels),
        "copy_only_token_ids": _matching_tokens(tokenizer, arguments.copy_only),
    }
    if arguments.backbone:
        if arguments.lora is not None:  # loading will read no pickle, so find that out before training
            settings["backbone_config"]["use_safetensors"] = True
        model = SemSumForConditionalGeneration.from_backbone(arguments.backbone, **settings)
        if arguments.lora is not None:
            add_lora(model, arguments.backbone, LoraSettings(**arguments.lora))
        return model, tokenizer

    settings["backbone_config"] |= _token_settings(tokenizer)
    model = SemSumForConditionalGeneration(SemSumConfig(**settings))
    if arguments.encoder_from:
        load_bert_encoder(model.backbone, arguments.encoder_from, tokenizer.backend_tokenizer)
    return model, tokenizer


def _backbone_settings(arguments: ModelArguments, given: dict[str, Any]) -> dict[str, Any]:
    inherited = bart_settings(arguments.encoder_from) if arguments.encoder_from else {}
    if arguments.backbone:
        defaults = AutoConfig.from_pretrained(arguments.backbone)
    else:
        defaults = AutoConfig.for_model((inherited | given).get("model_type", "marian"))
    return inherited | checked_settings(given, types_of_defaults(defaults.to_dict()), "backbone_config")


def _new_acabs(
    arguments: ModelArguments, sources: Sequence[Source]
) -> tuple[PreTrainedModel, SemSumTokenizer]:
    settings = checked_settings(arguments.model_config, declared_types(ACAbsConfig), "model_config")
    tokenizer = _new_tokenizer(arguments, sources, {})
    settings |= _token_settings(tokenizer)
    settings["copy_only_token_ids"] = _matching_tokens(tokenizer, arguments.copy_only)
    config = ACAbsConfig(**settings)
    model = ACAbsForConditionalGeneration(config)
    if arguments.embeddings_from:
        model.get_input_embeddings().weight.data.copy_(
            reduced_embeddings(tokenizer.backend_tokenizer, arguments.embeddings_from, config.embedding_size)
        )
    return model, tokenizer


def _new_tokenizer(
    arguments: ModelArguments, sources: Sequence[Source], settings: dict[str, Any]
) -> SemSumTokenizer:
    if arguments.backbone:
        return SemSumTokenizer.from_tokenizer(AutoTokenizer.from_pretrained(arguments.backbone), **settings)
    if bert := arguments.encoder_from or arguments.embeddings_from:
        vocabulary = cut_wordpiece(bert, _texts(sources), arguments.vocab_size)
    else:
        vocabulary = _VOCABULARIES[arguments.vocabulary](_texts(sources), arguments.vocab_size)
    return SemSumTokenizer(tokenizer_object=vocabulary, **SPECIAL_TOKENS, **settings)


def _token_settings(tokenizer: SemSumTokenizer) -> dict[str, Any]:
    return {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "bos_token_id": tokenizer.bos_token_id,
        "eos_token_id": tokenizer.eos_token_id,
        "decoder_start_token_id": tokenizer.bos_token_id,
        "forced_eos_token_id": None,
    }


def _load_parser(name: str | None) -> DMParser | None:
    return None if name is None else DMParser.from_pretrained(locate_model(name))


def _graph_settings(
    parser: DMParser | None, labels: Sequence[str], sources: Sequence[Source]
) -> dict[str, Any]:
    """The tokenizer's parser and labels, once the labels of the user's own graphs are added."""
    own_graphs = (pair.graph for source in sources if source.graphs for pair in source.pairs())
    counts = Counter(edge.label for graph in own_graphs if graph for edge in graph.edges)
    if not parser and not counts:
        raise ValueError("the graph encoder needs a parser, or data with `graphs`.")
    if parser and all(source.graphs for source in sources):
        shared = sum(counts[label] for label in parser.config.edge_labels)
        parser = parser if shared >= _SAME_SCHEME * counts.total() else None
    in_order = [*labels, *(parser.config.edge_labels if parser else []), *sorted(counts)]
    return {"parser": parser, "edge_labels": list(dict.fromkeys(in_order))}


def _matching_tokens(tokenizer: SemSumTokenizer, pattern: str | None) -> list[int]:
    if pattern is None:
        return []
    return sorted(index for token, index in tokenizer.get_vocab().items() if re.search(pattern, token))


def _texts(sources: Sequence[Source]) -> Iterator[str]:
    for source in sources:
        for pair in source.pairs():
            yield from [pair.document, *pair.references] * source.repeat
