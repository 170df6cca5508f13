"""Parses and tokenizes a corpus in cached chunks, so that an interrupted run goes on where it stopped."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, ClassVar

import datasets
import torch
from datasets import Dataset, concatenate_datasets
from datasets.arrow_writer import ArrowWriter
from datasets.fingerprint import Hasher
from tqdm import tqdm
from transformers import BatchEncoding, PreTrainedTokenizerBase

from ..data import atomic_output
from ..tokenization.dm_parser import MAX_WORDS, DMParser
from ..tokenization.graphs import Edge, Graph
from ..tokenization.words import UNKNOWN_WORD, word_spans
from .masks import fill_masks
from .sources import Pair, Source

CHUNK_ROWS = 2000
_CACHE_VERSION = 1  # raise it when a chunk's contents would change
_INTEGERS = datasets.List(datasets.Value("int32"))
_FEATURES = {
    "document": datasets.Value("string"),
    "summary": datasets.Value("string"),
    "references": datasets.List(datasets.Value("string")),
    "input_ids": _INTEGERS,
    "edges": datasets.List(_INTEGERS),
    "labels": _INTEGERS,
    "length": datasets.Value("int32"),
    "graph": datasets.Value("string"),
}

Columns = dict[str, list[Any]]


@dataclass
class Preparation:
    """Makes a data set of `input_ids`, `edges`, `labels` and `length`, with the text beside them."""

    tokenizer: PreTrainedTokenizerBase
    max_source_length: int
    max_target_length: int
    cache_dir: str | None = None
    shuffle_graphs: bool = False
    device: torch.device | str = "cpu"  # for the parser
    label_kind: ClassVar[tuple[str, ...]] = ()  # tells a subclass's chunks from these

    def prepare(self, sources: Sequence[Source], for_training: bool) -> Dataset:
        """For training, each reference makes a row. Otherwise only the first does."""
        # A chunk is named by a hash of all its inputs, so a changed file or parser is never missed.
        settings = [_describe(self.tokenizer), self.max_source_length, self.max_target_length]
        settings += self.label_kind
        tokenizer_key = Hasher.hash([*settings, for_training, *["shuffled"] * self.shuffle_graphs])
        parts: list[Dataset] = []
        for source in sources:
            counts: Counter[str] = Counter()
            pairs = iter(tqdm(source.pairs(counts), desc=source.name, unit=" rows", disable=None))
            while chunk := list(islice(pairs, CHUNK_ROWS)):
                try:
                    parts += self._prepare_chunk(chunk, source, tokenizer_key, for_training)
                except ValueError as error:
                    raise ValueError(f"{source.graphs or source.name}: {error}") from None
            report = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
            print(f"{source.name}: {report or 'no rows'}", file=sys.stderr)
        if not parts:
            names = ", ".join(source.name for source in sources)
            raise ValueError(f"{names}: no row has both a document and a summary.")
        return concatenate_datasets(parts)

    def _prepare_chunk(
        self, pairs: list[Pair], source: Source, key: str, for_training: bool
    ) -> Iterator[Dataset]:
        content = json.dumps([[pair.document, pair.references, repr(pair.graph)] for pair in pairs])
        for copy in range(source.repeat):
            seed = Hasher.hash([content, source.fill_masks, source.fill_masks and copy])

            def tokenize(seed: str = seed) -> Columns:
                return self._tokenize(self._with_graphs(pairs), source.fill_masks, Random(seed), for_training)

            yield self._cached([key, seed], tokenize)

    def _with_graphs(self, pairs: list[Pair]) -> list[Pair]:
        if not getattr(self.tokenizer, "edge_labels", None) or pairs[0].graph is not None:
            return pairs
        parser: DMParser | None = self.tokenizer.parser
        if parser is None:
            raise ValueError("the tokenizer has no parser, so this data needs `graphs`.")
        documents = [_opening(pair.document, self.max_source_length) for pair in pairs]

        def parse() -> Columns:
            parser.model.to(self.device)
            return {"graph": [json.dumps([graph.words, graph.edges]) for graph in parser.parse(documents)]}

        stored = self._cached([parser.files, json.dumps(documents)], parse)["graph"][:]
        return [
            pair._replace(document=document, graph=Graph(*json.loads(graph)))
            for pair, document, graph in zip(pairs, documents, stored, strict=True)
        ]

    def _tokenize(
        self, pairs: list[Pair], filled_share: float, random: Random, for_training: bool
    ) -> Columns:
        rows = []
        unknown = self._unknown_spelling(pairs)
        for document, references, graph, _ in (_respelled(pair, unknown) for pair in pairs):
            if graph and self.shuffle_graphs:
                graph = shuffled(graph)
            if random.random() < filled_share:
                document, references = fill_masks(document, references, random)
            rows += [
                (document, summary, references, graph)
                for summary in references[: None if for_training else 1]
            ]
        documents, summaries, reference_lists, graphs = map(list, zip(*rows, strict=True))
        settings = {"truncation": True, "split_special_tokens": unknown == UNKNOWN_WORD}
        encoded = self.tokenizer(
            documents,
            **settings,
            max_length=self.max_source_length,
            **({"graphs": graphs} if getattr(self.tokenizer, "edge_labels", None) else {}),
        )
        return {
            "document": documents,
            "summary": summaries,
            "references": reference_lists,
            **{name: encoded[name] for name in ("input_ids", "edges") if name in encoded},
            "labels": self._labels(documents, encoded, summaries, **settings),
            "length": [len(ids) for ids in encoded["input_ids"]],
        }

    def _labels(
        self, documents: list[str], encoded: BatchEncoding, summaries: list[str], **settings: Any
    ) -> list[list[int]]:
        return self.tokenizer(text_target=summaries, max_length=self.max_target_length, **settings).input_ids

    def _unknown_spelling(self, pairs: list[Pair]) -> str:
        """A byte-level vocabulary can spell anything, so it gives its unknown token only by name."""
        is_needed = any(UNKNOWN_WORD in text for pair in pairs for text in (pair.document, *pair.references))
        is_unknown = self.tokenizer.unk_token_id in self.tokenizer.encode(UNKNOWN_WORD)
        return UNKNOWN_WORD if is_unknown or not is_needed else self.tokenizer.unk_token or UNKNOWN_WORD

    def _cached(self, inputs: list[Any], compute: Callable[[], Columns]) -> Dataset:
        folder = Path(self.cache_dir or Path(datasets.config.HF_DATASETS_CACHE, "semsum"))
        path = folder / f"{Hasher.hash([_CACHE_VERSION, *inputs])}.arrow"
        if not path.exists():
            folder.mkdir(parents=True, exist_ok=True)
            columns = compute()
            features = datasets.Features({name: _FEATURES[name] for name in columns})
            with (
                atomic_output(path, binary=True) as file,
                ArrowWriter(features=features, stream=file) as writer,
            ):
                writer.write_batch(columns)
                writer.finalize(close_stream=False)
        return Dataset.from_file(str(path))


def shuffled(graph: Graph) -> Graph:
    """The same shape and labels on other words. The words alone decide which."""
    places = Random(" ".join(graph.words)).sample(range(len(graph.words)), len(graph.words))
    edges = [Edge(places[head], label, places[tail]) for head, label, tail in graph.edges]
    return Graph(graph.words, edges, spans=graph.spans)


def _opening(text: str, max_tokens: int) -> str:
    """No less than the model will read, and no more than the parser takes."""
    runs = text.split(maxsplit=max_tokens)  # in any vocabulary, each makes a token at least
    text = text.removesuffix(runs[-1]).rstrip() if len(runs) > max_tokens else text
    spans = word_spans(text) if len(text) > MAX_WORDS else []
    return text[: spans[MAX_WORDS - 1][1]] if len(spans) > MAX_WORDS else text


def _respelled(pair: Pair, unknown: str) -> Pair:
    if unknown == UNKNOWN_WORD:
        return pair

    def respell(texts: list[str]) -> list[str]:
        return [text.replace(UNKNOWN_WORD, unknown) for text in texts]

    document, *references = respell([pair.document, *pair.references])
    return Pair(
        document, references, pair.graph and Graph(respell(pair.graph.words), pair.graph.edges), pair.row
    )


def _describe(tokenizer: PreTrainedTokenizerBase) -> list[Any]:
    """What decides a tokenizer's output, without the padding and truncation of its last call."""
    if not tokenizer.is_fast:
        return [tokenizer]
    backend = json.loads(tokenizer.backend_tokenizer.to_str()) | {"padding": None, "truncation": None}
    parser = getattr(tokenizer, "parser", None)
    return [json.dumps(backend), getattr(tokenizer, "edge_labels", None), parser and parser.files]
