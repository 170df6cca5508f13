"""Sentences in, DM graphs out."""

from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.utils import cached_file

from .checkpoint_format import check_weights, format_version, read_settings, reading
from .configuration_dm_parser import DMParserConfig
from .graphs import Edge, Graph
from .modeling_dm_parser import DMParserModel
from .words import word_spans

# The parser scores every pair of words. The longest sentence in its training data has 89.
MAX_WORDS = 1000
PARSER_FILES = ("config.json", "model.safetensors", "tokenizer.json")
_BATCH_WORDS = 2000


class DMParser:
    """A trained parser. It keeps its files' bytes, so a saved copy is exact and outlives their folder."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        config, weights, vocabulary = (Path(folder, name) for name in PARSER_FILES)
        settings = read_settings(config)
        if settings.get("model_type") != DMParserConfig.model_type:
            raise ValueError(f"{folder} holds a {settings.get('model_type')} model, not a parser.")
        format_version(settings | {"name_or_path": folder})
        check_weights(weights)
        with reading(vocabulary):
            self.vocabulary = Tokenizer.from_file(str(vocabulary))
        self.files = {name: Path(folder, name).read_bytes() for name in PARSER_FILES}
        self.config = DMParserConfig.from_dict(settings)

    @classmethod
    def from_pretrained(cls, name_or_path: str | PathLike[str]) -> "DMParser":
        """From a folder or a Hub id."""
        files = [cached_file(name_or_path, name) for name in PARSER_FILES]
        return cls(Path(files[0]).parent)

    def save(self, folder: str | PathLike[str]) -> list[Path]:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, content in self.files.items():
            Path(folder, name).write_bytes(content)
        return [Path(folder, name) for name in self.files]

    @cached_property
    def model(self) -> DMParserModel:
        return self.load_model()

    def load_model(self) -> DMParserModel:
        with torch.device("meta"):
            model = DMParserModel(self.config)
        try:
            model.load_state_dict(safetensors.torch.load(self.files["model.safetensors"]), assign=True)
        except RuntimeError as error:
            raise ValueError(f"the parser's model.safetensors does not fit its config: {error}") from None
        return model.float().eval()

    @cached_property
    def vocabulary(self) -> Tokenizer:
        return Tokenizer.from_buffer(self.files["tokenizer.json"])

    def __getstate__(self) -> dict[str, Any]:
        return {"files": self.files, "config": self.config}

    def parse(self, texts: Sequence[str], pretokenized: bool = False) -> list[Graph]:
        """One graph a text. With `pretokenized`, spaces alone divide the words."""
        if isinstance(texts, str):
            raise TypeError("parse takes a list of texts, not one string.")
        spans = [word_spans(text, pretokenized) for text in texts]
        sentences = [[text[a:b] for a, b in found] for text, found in zip(texts, spans, strict=True)]
        graphs = self.parse_words(sentences)
        for graph, found in zip(graphs, spans, strict=True):
            graph.spans = found
        return graphs

    def parse_words(self, sentences: Sequence[Sequence[str]]) -> list[Graph]:
        return predict_graphs(self.model, self.vocabulary, sentences)


def check_length(word_count: int, place: str = "a sentence") -> None:
    if word_count > MAX_WORDS:
        raise ValueError(f"{place} has {word_count:,} words, past the parser's limit of {MAX_WORDS:,}.")


def piece_pairs(vocabulary: Tokenizer, sentences: Sequence[Sequence[str]]) -> list[list[tuple[int, int]]]:
    """Every word's first and last piece."""
    words = list({word for sentence in sentences for word in sentence})
    unknown = [vocabulary.token_to_id(vocabulary.model.unk_token)]  # for a word of invisible characters
    pieces = [found.ids or unknown for found in vocabulary.encode_batch_fast(words, add_special_tokens=False)]
    ends: dict[str, Any] = {word: (ids[0], ids[-1]) for word, ids in zip(words, pieces, strict=True)}
    return [[ends[word] for word in sentence] for sentence in sentences]


def encode_words(vocabulary: Tokenizer, sentences: Sequence[Sequence[str]]) -> list[Tensor]:
    """For each sentence, (words, 2)."""
    return list(map(torch.tensor, piece_pairs(vocabulary, sentences)))


def pad_words(piece_ids: list[Tensor]) -> dict[str, Tensor]:
    lengths = torch.tensor([len(pieces) for pieces in piece_ids])
    padded = pad_sequence(piece_ids, batch_first=True)
    return {"piece_ids": padded, "word_mask": torch.arange(padded.shape[1]) < lengths[:, None]}


@torch.no_grad()
def predict_graphs(
    model: DMParserModel, vocabulary: Tokenizer, sentences: Sequence[Sequence[str]]
) -> list[Graph]:
    check_length(max(map(len, sentences), default=0))
    piece_ids = encode_words(vocabulary, sentences)
    graphs = [Graph(list(sentence), []) for sentence in sentences]
    waiting = sorted((i for i, words in enumerate(sentences) if words), key=lambda i: len(sentences[i]))
    while waiting:  # longest first, in batches of similar length
        size = _BATCH_WORDS // len(sentences[waiting[-1]])
        batch, waiting[-size:] = waiting[-size:], []
        inputs = pad_words([piece_ids[index] for index in batch])
        output = model(**{name: tensor.to(model.device) for name, tensor in inputs.items()})
        found = output.edges.nonzero()
        for (row, head, tail), label in zip(
            found.tolist(), output.edges[tuple(found.T)].tolist(), strict=True
        ):
            graphs[batch[row]].edges.append(Edge(head, model.config.edge_labels[label - 1], tail))
        for index, top in zip(batch, output.tops.tolist(), strict=True):
            graphs[index].edges.sort()
            graphs[index].tops = [top]
    return graphs
