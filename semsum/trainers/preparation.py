"""Parses and tokenizes a corpus in cached chunks, so that an interrupted run goes on where it stopped."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

import datasets
from datasets import Dataset, concatenate_datasets
from datasets.arrow_writer import ArrowWriter
from datasets.fingerprint import Hasher
from tqdm import tqdm
from transformers import PreTrainedTokenizerBase

from ..data import atomic_output
from ..tokenization.dm_parser import MAX_WORDS, DMParser
from ..tokenization.graphs import Graph
from ..tokenization.words import word_spans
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

    def prepare(self, sources: Sequence[Source], for_training: bool) -> Dataset:
        """For training, each reference makes a row. Otherwise only the first does."""
        # A chunk is named by a hash of all its inputs, so a changed file or parser is never missed.
        settings = [_describe(self.tokenizer), self.max_source_length, self.max_target_length]
        tokenizer_key = Hasher.hash([*settings, for_training])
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
        # Each word makes a token at least, so later ones would be cut anyway.
        documents = [_first_words(pair.document, min(self.max_source_length, MAX_WORDS)) for pair in pairs]

        def parse() -> Columns:
            return {"graph": [json.dumps([graph.words, graph.edges]) for graph in parser.parse(documents)]}

        stored = self._cached([parser.files, json.dumps(documents)], parse)["graph"][:]
        return [
            Pair(document, pair.references, Graph(*json.loads(graph)))
            for pair, document, graph in zip(pairs, documents, stored, strict=True)
        ]

    def _tokenize(
        self, pairs: list[Pair], filled_share: float, random: Random, for_training: bool
    ) -> Columns:
        rows = []
        for document, references, graph in pairs:
            if random.random() < filled_share:
                document, references = fill_masks(document, references, random)
            rows += [
                (document, summary, references, graph)
                for summary in references[: None if for_training else 1]
            ]
        documents, summaries, reference_lists, graphs = map(list, zip(*rows, strict=True))
        encoded = self.tokenizer(
            documents,
            truncation=True,
            max_length=self.max_source_length,
            **({"graphs": graphs} if getattr(self.tokenizer, "edge_labels", None) else {}),
        )
        targets = self.tokenizer(text_target=summaries, truncation=True, max_length=self.max_target_length)
        return {
            "document": documents,
            "summary": summaries,
            "references": reference_lists,
            **{name: encoded[name] for name in ("input_ids", "edges") if name in encoded},
            "labels": targets["input_ids"],
            "length": [len(ids) for ids in encoded["input_ids"]],
        }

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


def _first_words(text: str, count: int) -> str:
    spans = word_spans(text) if len(text) > count else []
    return text[: spans[count - 1][1]] if len(spans) > count else text


def _describe(tokenizer: PreTrainedTokenizerBase) -> list[Any]:
    """What decides a tokenizer's output, without the padding and truncation of its last call."""
    if not tokenizer.is_fast:
        return [tokenizer]
    backend = json.loads(tokenizer.backend_tokenizer.to_str()) | {"padding": None, "truncation": None}
    parser = getattr(tokenizer, "parser", None)
    return [json.dumps(backend), getattr(tokenizer, "edge_labels", None), parser and parser.files]
