"""Builds the model and the tokenizer that a recipe names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from inspect import signature
from typing import Any

from transformers import (
    AutoConfig,
    AutoModel,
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
from .recipe import check_keys
from .sources import Source
from .vocabulary import (
    SPECIAL_TOKENS,
    count_characters,
    count_words,
    cut_wordpiece,
    pretrained_rows,
    reduce_embeddings,
)
from .warm_start import bart_settings, load_bert_encoder

# Below this share of a user's edges, the parser's labels are another scheme, and its graphs would mislead.
_SAME_SCHEME = 0.95
_VOCABULARIES = {"words": count_words, "characters": count_characters}
# Each type of new model, and the keys that can give it pretrained weights.
_WARM_STARTS = {"semsum": ("backbone", "encoder_from"), "acabs": ("embeddings_from",)}


@dataclass
class ModelArguments:
    model_name_or_path: str | None = None  # a trained seq2seq model to go on from; or else a new one:
    model_type: str = "semsum"  # or "acabs"
    backbone: str | None = None  # SemSUM around a pretrained BART or T5
    encoder_from: str | None = None  # SemSUM on a pretrained BERT's encoder and vocabulary
    embeddings_from: str | None = None  # AC-ABS on a pretrained BERT's embeddings and vocabulary
    vocabulary: str = "words"  # or "characters": what a model with nothing pretrained reads
    model_config: dict[str, Any] = field(default_factory=dict)
    vocab_size: int = 50000
    copy_only: str | None = None  # a pattern: tokens that hold it are copied, never generated
    parser: str | None = "dm-parser"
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
        if self.model_name_or_path and self.model_config:
            raise ValueError("model_config describes a new model, so it cannot go with model_name_or_path.")
        check_keys(self.generation, list(GenerationConfig().to_dict()), "generation")


def build_summarizer(
    arguments: ModelArguments, sources: Sequence[Source], held_out: Sequence[Source], max_source_length: int
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """A new vocabulary comes from `sources` alone. Edge labels also come from the `held_out` graphs."""
    if arguments.model_name_or_path:
        model, tokenizer = _load_trained(arguments.model_name_or_path, [*sources, *held_out])
    else:
        is_acabs = arguments.model_type == "acabs"
        model, tokenizer = (
            _new_acabs(arguments, sources) if is_acabs else _new_semsum(arguments, sources, held_out)
        )
        tokenizer.model_max_length = getattr(
            model.config.get_text_config(), "max_position_embeddings", max(max_source_length, 512)
        )
    model.generation_config.update(**arguments.generation)
    model.generation_config.validate(strict=True)  # now, rather than when the first checkpoint is saved
    return model.train(), tokenizer


def _load_trained(name: str, sources: Sequence[Source]) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    summarizer = load_summarizer(name, device="cpu")
    model, tokenizer = summarizer.model, summarizer.tokenizer
    if getattr(tokenizer, "edge_labels", None):
        graph_settings = _graph_settings(tokenizer.parser, tokenizer.edge_labels, sources)
        tokenizer = SemSumTokenizer.from_tokenizer(tokenizer, **graph_settings)
        model.resize_edge_labels(len(tokenizer.edge_labels))
    return model, tokenizer


def _new_semsum(
    arguments: ModelArguments, sources: Sequence[Source], held_out: Sequence[Source]
) -> tuple[PreTrainedModel, SemSumTokenizer]:
    settings = dict(arguments.model_config)
    check_keys(settings, list(signature(SemSumConfig).parameters), "model_config")
    graph_settings = {}
    if settings.get("graph_encoder") != "none":
        parser = _load_parser(arguments.parser)
        graph_settings = _graph_settings(
            parser, parser.config.edge_labels if parser else [], [*sources, *held_out]
        )
    tokenizer = _new_tokenizer(arguments, sources, graph_settings)
    settings |= {
        "num_edge_labels": len(tokenizer.edge_labels),
        "copy_only_token_ids": _matching_tokens(tokenizer, arguments.copy_only),
    }
    if arguments.backbone:
        return SemSumForConditionalGeneration.from_backbone(arguments.backbone, **settings), tokenizer

    settings["backbone_config"] = {
        **(bart_settings(arguments.encoder_from) if arguments.encoder_from else {}),
        **settings.get("backbone_config", {}),
        **_token_settings(tokenizer),
    }
    config = SemSumConfig(**settings)
    # A config takes any key, so a misspelled one would silently change nothing.
    defaults = AutoConfig.for_model(config.get_text_config().model_type)
    check_keys(settings["backbone_config"], list(defaults.to_dict()), "backbone_config")
    model = SemSumForConditionalGeneration(config)
    if arguments.encoder_from:
        load_bert_encoder(model.backbone, arguments.encoder_from, tokenizer.backend_tokenizer)
    return model, tokenizer


def _new_acabs(
    arguments: ModelArguments, sources: Sequence[Source]
) -> tuple[PreTrainedModel, SemSumTokenizer]:
    check_keys(arguments.model_config, list(signature(ACAbsConfig).parameters), "model_config")
    tokenizer = _new_tokenizer(arguments, sources, {})
    settings = arguments.model_config | _token_settings(tokenizer)
    settings["copy_only_token_ids"] = _matching_tokens(tokenizer, arguments.copy_only)
    config = ACAbsConfig(**settings)
    model = ACAbsForConditionalGeneration(config)
    if arguments.embeddings_from:
        pretrained = AutoModel.from_pretrained(arguments.embeddings_from).get_input_embeddings().weight
        rows = pretrained_rows(tokenizer.backend_tokenizer, arguments.embeddings_from)
        model.get_input_embeddings().weight.data.copy_(
            reduce_embeddings(pretrained[rows], config.embedding_size)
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
    if not labels and not counts:
        raise ValueError("the graph encoder needs a parser, or data with `graphs`.")
    if parser and all(source.graphs for source in sources):
        shared = sum(counts[label] for label in parser.config.edge_labels)
        parser = parser if shared >= _SAME_SCHEME * counts.total() else None
    return {"parser": parser, "edge_labels": [*labels, *sorted(counts.keys() - set(labels))]}


def _matching_tokens(tokenizer: SemSumTokenizer, pattern: str | None) -> list[int]:
    if pattern is None:
        return []
    return sorted(index for token, index in tokenizer.get_vocab().items() if re.search(pattern, token))


def _texts(sources: Sequence[Source]) -> Iterator[str]:
    for source in sources:
        for pair in source.pairs():
            yield from [pair.document, *pair.references] * source.repeat
