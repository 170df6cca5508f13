"""A tokenizer that also gives each document's semantic graph."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from json import JSONDecodeError
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BatchEncoding, TokenizersBackend
from transformers.utils import to_py_obj

from .checkpoint_format import format_version, missing, read_settings, reading
from .dm_parser import PARSER_FILES, DMParser
from .edges import TokenEdges, pad_edges, token_edges, token_spans
from .graphs import Graph
from .words import Span, locate_words

_SETTINGS_FILE = "tokenizer_config.json"
_PARSER_FOLDER = "parser"
_PARSER_FILE_NAMES = {f"parser_{Path(name).stem}_file": f"{_PARSER_FOLDER}/{name}" for name in PARSER_FILES}


class SemSumTokenizer(TokenizersBackend):
    """
    Wraps any `tokenizers` vocabulary, and adds `edges` to what a call returns: for each document, rows of
    (head token, label id, tail token). Label id 0 is padding, and id i is `edge_labels[i - 1]`.

    Args:
        parser: A `DMParser` or its folder. Without one, each call needs `graphs=`.
        edge_labels: The parser's, unless given. With none, there are no edges: that is AC-ABS's tokenizer.
        bundled_parser: The name of a parser in the semsum package, which holds it once for all its models.
    """

    vocab_files_names = {"tokenizer_file": "tokenizer.json", **_PARSER_FILE_NAMES}
    model_input_names = ["input_ids", "attention_mask"]
    _auto_class = "AutoTokenizer"  # makes save_pretrained copy this package's files

    def __init__(
        self,
        parser: DMParser | str | os.PathLike[str] | None = None,
        edge_labels: Sequence[str] | None = None,
        bundled_parser: str | None = None,
        **kwargs: Any,
    ) -> None:
        kwargs["format_version"] = format_version(kwargs, _SETTINGS_FILE)
        is_loading = _PARSER_FILE_NAMES.keys() <= kwargs.keys()
        saved_files = [path for name in _PARSER_FILE_NAMES if (path := kwargs.pop(name, None))]
        has_parser = kwargs.pop("has_parser", None)  # false: the files are left from another tokenizer
        if parser is None and saved_files and has_parser is not False:
            parser = Path(saved_files[0]).parent
        elif parser is None and bundled_parser:
            parser = Path(__file__).parents[1] / "checkpoints" / bundled_parser
        if is_loading and has_parser and parser is None:
            raise missing(Path(kwargs.get("name_or_path", ""), _PARSER_FOLDER, PARSER_FILES[0]))
        self.parser = parser if parser is None or isinstance(parser, DMParser) else DMParser(parser)
        if edge_labels is None:
            edge_labels = self.parser.config.edge_labels if self.parser else []
        self.edge_labels = list(edge_labels)
        kwargs.setdefault("split_special_tokens", True)  # "</s>" in a document is text
        kwargs["model_input_names"] = ["input_ids", "attention_mask", *["edges"] * bool(edge_labels)]
        super().__init__(edge_labels=self.edge_labels, has_parser=self.has_parser, **kwargs)

    @property
    def has_parser(self) -> bool:
        """Saved with the settings, so that a checkpoint which lost its parser is noticed."""
        return self.parser is not None

    @classmethod
    def from_pretrained(
        cls, pretrained_model_name_or_path: str | os.PathLike[str], *args: Any, **kwargs: Any
    ) -> "SemSumTokenizer":
        """As the library's, but a damaged or missing file is an error that names it."""
        try:
            return super().from_pretrained(pretrained_model_name_or_path, *args, **kwargs)
        except (JSONDecodeError, UnicodeDecodeError):  # it reads the settings before `_from_pretrained`
            if (settings := Path(pretrained_model_name_or_path, _SETTINGS_FILE)).is_file():
                read_settings(settings)
            raise

    @classmethod
    def _from_pretrained(cls, files: dict[str, Any], name: str, *args: Any, **kwargs: Any) -> Any:
        if "tokenizer_config_file" in files:  # not when the caller names tokenizer.json itself
            settings = read_settings(Path(files["tokenizer_config_file"] or Path(name, _SETTINGS_FILE)))
            format_version(settings | {"name_or_path": name}, _SETTINGS_FILE)
        vocabulary = Path(files.get("tokenizer_file") or Path(name, "tokenizer.json"))
        with reading(vocabulary):
            Tokenizer.from_file(str(vocabulary))
        return super()._from_pretrained(files, name, *args, **kwargs)

    @classmethod
    def convert_to_native_format(cls, trust_remote_code: bool = False, **kwargs: Any) -> dict[str, Any]:
        return kwargs  # tokenizer.json is complete; the base class would rebuild it without its normalizer

    @classmethod
    def from_tokenizer(cls, tokenizer: TokenizersBackend, **kwargs: Any) -> "SemSumTokenizer":
        """The same vocabulary as a pretrained backbone's tokenizer, with edges."""
        if not isinstance(getattr(tokenizer, "backend_tokenizer", None), Tokenizer):
            raise ValueError(f"{type(tokenizer).__name__} gives no offsets, so a graph cannot be laid on it.")
        inherited = {"model_max_length": tokenizer.model_max_length, **tokenizer.special_tokens_map}
        wrapped = cls(tokenizer_object=tokenizer.backend_tokenizer, **inherited | kwargs)
        backend = wrapped.backend_tokenizer
        if isinstance(backend.model, models.Unigram) and not isinstance(tokenizer, cls):
            # T5's vocabulary holds "</s>" as a piece, which text must not be able to spell.
            steps = [backend.pre_tokenizer, pre_tokenizers.Split("<", "isolated")]
            backend.pre_tokenizer = pre_tokenizers.Sequence([step for step in steps if step is not None])
        return wrapped

    def train_new_from_iterator(self, *args: Any, **kwargs: Any) -> "SemSumTokenizer":
        """A new vocabulary with the same parser, which reads text with a vocabulary of its own."""
        trained = super().train_new_from_iterator(*args, **kwargs)
        trained.parser = self.parser
        return trained

    def parse(self, texts: Sequence[str], pretokenized: bool = False) -> list[Graph]:
        if self.parser is None:
            raise ValueError("this tokenizer has no parser. Pass each document's graph as graphs=.")
        return self.parser.parse(texts, pretokenized)

    def __call__(
        self, text: Any = None, *args: Any, graphs: Graph | Iterable[Graph] | None = None, **kwargs: Any
    ) -> BatchEncoding:
        """As any tokenizer's call. `graphs`, one a document, are used in place of the parser's."""
        encoding = super().__call__(text, *args, **kwargs)
        if text is None or not self.edge_labels:
            return encoding
        is_split = kwargs.get("is_split_into_words", False)
        is_single = isinstance(text, str) or (is_split and (not text or isinstance(text[0], str)))
        documents = [text] if is_single else list(text)
        if not is_split:  # of a pair of texts, the first is the document
            documents = [document if isinstance(document, str) else document[0] for document in documents]
        ready = None if graphs is None else _one_for_each(graphs, len(documents))

        owners = to_py_obj(encoding.get("overflow_to_sample_mapping", list(range(len(documents)))))
        texts, tokens = [], []
        for owner, row in zip(owners, encoding.encodings, strict=True):
            document = documents[owner]
            word_starts = [0, *accumulate(len(word) + 1 for word in document)] if is_split else None
            texts.append(" ".join(document) if is_split else document)
            tokens.append(token_spans(row, word_starts))
        edges = self._edges(texts, tokens, ready and [ready[owner] for owner in owners], is_split)

        tensor_type = kwargs.get("return_tensors")
        multiple = kwargs.get("pad_to_multiple_of")
        if kwargs.get("padding") == "max_length":
            edges = pad_edges(edges, multiple, at_least=2 * len(encoding.encodings[0]))  # more than DM has
        elif tensor_type or kwargs.get("padding") not in (None, False, "do_not_pad"):
            edges = pad_edges(edges, multiple)
        is_batch = not is_single or tensor_type or "overflow_to_sample_mapping" in encoding
        encoding.update(BatchEncoding({"edges": edges if is_batch else edges[0]}, tensor_type=tensor_type))
        return encoding

    def _edges(
        self,
        texts: list[str],
        tokens: list[dict[int, Span]],
        graphs: Sequence[Graph] | None,
        pretokenized: bool,
    ) -> list[TokenEdges]:
        if graphs is None:
            graphs = self.parse(list(map(_kept_text, texts, tokens)), pretokenized)
            words = [graph.spans or [] for graph in graphs]
        else:
            words = [locate_words(graph.words, text) for graph, text in zip(graphs, texts, strict=True)]
        label_ids = {label: index for index, label in enumerate(self.edge_labels, start=1)}
        return [token_edges(*row, label_ids) for row in zip(graphs, words, tokens, strict=True)]

    def pad(self, encoded_inputs: Any, *args: Any, **kwargs: Any) -> BatchEncoding:
        """Also pads `edges`, which the base class would leave ragged."""
        if isinstance(encoded_inputs, Sequence) and encoded_inputs:
            encoded_inputs = {key: [row[key] for row in encoded_inputs] for key in encoded_inputs[0]}
        if isinstance(encoded_inputs, Mapping) and "edges" in encoded_inputs:
            ids, edges = encoded_inputs["input_ids"], encoded_inputs["edges"]
            is_batch = len(ids) > 0 and isinstance(to_py_obj(ids[0]), list)
            rows = [
                row if isinstance(row, list) else to_py_obj(row) for row in (edges if is_batch else [edges])
            ]
            padded = pad_edges(rows, kwargs.get("pad_to_multiple_of"))
            encoded_inputs = {**encoded_inputs, "edges": padded if is_batch else padded[0]}
        return super().pad(encoded_inputs, *args, **kwargs)

    def _save_pretrained(
        self, save_directory: str, file_names: tuple[str, ...], **kwargs: Any
    ) -> tuple[str, ...]:
        parser_files = self.parser.save(Path(save_directory, _PARSER_FOLDER)) if self.parser else []
        return (*super()._save_pretrained(save_directory, file_names, **kwargs), *map(str, parser_files))


def _one_for_each(graphs: Graph | Iterable[Graph], document_count: int) -> list[Graph]:
    listed = [graphs] if isinstance(graphs, Graph) else list(graphs)
    if not all(isinstance(graph, Graph) for graph in listed):
        raise TypeError("graphs= takes Graph objects. For a file, pass read_graphs(path).")
    if len(listed) != document_count:
        raise ValueError(f"{document_count} documents, but {len(listed)} graphs.")
    return listed


def _kept_text(text: str, tokens: dict[int, Span]) -> str:
    """The text that survived truncation, at its original offsets: the rest need not be parsed."""
    start = min((start for start, _ in tokens.values()), default=0)
    end = max((end for _, end in tokens.values()), default=0)
    return " " * start + text[start:end]
