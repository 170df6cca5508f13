"""Where a recipe's training pairs come from."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any, NamedTuple, TypeVar

import datasets

from ..data import read_examples, read_lines
from ..inference.faithfulness import unsupported_numbers
from ..tokenization.graph_formats import read_graphs
from ..tokenization.graphs import Graph
from ..tokenization.words import UNKNOWN_SPELLINGS, UNKNOWN_WORD, locate_words
from .settings import checked_settings, declared_types

_MISSING = object()
# Not the "A" of "Group A", "$90 a barrel" or "a few", nor the stop of "U.S."
_NOT_IN_HEADLINES = re.compile(
    r"(?:(?<!\S)(?<![\d#] )an?|^An?) (?!few|little)|(?<!\S)the |^The |(?<!\.[^\W\d]) ?\.$"
)
Entry = TypeVar("Entry")


class Pair(NamedTuple):
    document: str
    references: list[str]
    graph: Graph | None
    row: int  # from 1


@dataclass
class Source:
    """One corpus: a `file`, or a `source_file` and a `target_file`, or a Hub `dataset`."""

    file: str | None = None
    source_file: str | None = None
    target_file: str | None = None
    dataset: str | None = None
    dataset_config: str | None = None
    split: str | None = None
    document_column: str | None = None
    summary_column: str | None = None
    graphs: str | None = None  # SDP 2015 or CoNLL-U, one graph a row
    skip_rows: int = 0
    max_rows: int | None = None  # after those that are skipped
    repeat: int = 1
    fill_masks: float = 0.0  # the share of pairs whose # masks become random digits
    drop_unsupported_numbers: bool = False
    headlinese: bool = False  # summaries that are sentences lose their articles and their final stop

    def __post_init__(self) -> None:
        kinds = [self.file, self.source_file or self.target_file, self.dataset]
        if sum(map(bool, kinds)) != 1 or bool(self.source_file) != bool(self.target_file):
            raise ValueError("a data source has either file, or source_file and target_file, or dataset.")
        if self.repeat < 1 or min(self.skip_rows, self.max_rows or 0) < 0 or not 0 <= self.fill_masks <= 1:
            raise ValueError(
                f"{self.name}: repeat is 1 or more, skip_rows and max_rows 0 or more, and fill_masks 0 to 1."
            )

    @property
    def name(self) -> str:
        return str(self.file or self.source_file or self.dataset)

    def check(self) -> None:
        """Finds a missing file or column, and files that do not pair up, without parsing anything."""
        is_paired = self.source_file or self.graphs
        deque(islice(self._rows_with_graphs(), None if is_paired else 1), maxlen=0)
        for pair in self.pairs() if self.graphs else ():
            try:
                locate_words(pair.graph.words if pair.graph else [], pair.document)
            except ValueError as error:
                raise ValueError(f"{self.graphs}, graph {pair.row}: {error}") from None

    def pairs(self, counts: Counter[str] | None = None) -> Iterator[Pair]:
        """The usable rows, with one spelling for unknown words. `counts` tallies what was done."""
        counts = Counter() if counts is None else counts
        rows = islice(enumerate(self._rows_with_graphs(), 1), self.skip_rows, None)
        for row, ((document, summary), graph) in islice(rows, self.max_rows):
            counts["rows"] += 1
            texts = [document, *([summary] if isinstance(summary, str) else summary)]
            counts["with unknown words"] += any(map(UNKNOWN_SPELLINGS.search, texts))
            document, *references = map(_mark_unknown_words, texts)
            if self.headlinese:
                references = [_NOT_IN_HEADLINES.sub("", reference) for reference in references]
            references = [reference for reference in references if reference]
            if not document or not references:
                counts["skipped for an empty side"] += 1
            elif self.drop_unsupported_numbers and unsupported_numbers(document, " ".join(references)):
                counts["skipped for a number that the document lacks"] += 1
            else:
                if graph is not None:
                    graph.words = list(map(_mark_unknown_words, graph.words))
                yield Pair(document, references, graph, row)

    def _rows_with_graphs(self) -> Iterator[tuple[Any, Graph | None]]:
        if self.graphs is None:
            return ((row, None) for row in self._rows())
        return _zip_evenly(self._rows(), self.name, read_graphs(self.graphs), self.graphs)

    def _rows(self) -> Iterator[tuple[str, str | list[str]]]:
        if self.source_file and self.target_file:
            documents, summaries = read_lines(self.source_file), read_lines(self.target_file)
            return _zip_evenly(documents, self.source_file, summaries, self.target_file)
        if self.file:
            examples = read_examples(self.file, self.document_column, self.summary_column)
            return ((example["document"], example["summary"]) for example in examples)
        return self._hub_rows()

    def _hub_rows(self) -> Iterator[tuple[str, str | list[str]]]:
        dataset = datasets.load_dataset(self.dataset, self.dataset_config, split=self.split)
        columns = {
            "document_column": self.document_column or "document",
            "summary_column": self.summary_column or "summary",
        }
        for key, column in columns.items():
            if column not in dataset.column_names:
                found = ", ".join(dataset.column_names)
                raise ValueError(f'{self.dataset}: no column "{column}" (found: {found}). Set {key}.')
        for batch in dataset.select_columns(list(columns.values())).iter(1000):
            for document, summary in zip(*(batch[column] for column in columns.values()), strict=True):
                yield document or "", summary or ""


def parse_sources(given: Any, key: str, **defaults: Any) -> list[Source]:
    return parse_entries(given, key, Source, **defaults)


def parse_entries(given: Any, key: str, cls: type[Entry], **defaults: Any) -> list[Entry]:
    """A recipe's `key` holds a file's name, a mapping of a dataclass's fields, or a list of either."""
    entries = []
    for entry in given if isinstance(given, list) else [given]:
        settings = {"file": entry} if isinstance(entry, str) else entry
        if not isinstance(settings, dict):
            raise ValueError(f'{key} holds a file\'s name, a mapping, or a list of them, not "{entry}".')
        entries.append(cls(**checked_settings(defaults | settings, declared_types(cls), key)))
    return entries


def _mark_unknown_words(text: str) -> str:
    return UNKNOWN_SPELLINGS.sub(UNKNOWN_WORD, text).strip()


def _zip_evenly(left: Iterable[Any], left_name: str, right: Iterable[Any], right_name: str) -> Iterator[Any]:
    """A strict zip whose error has both counts."""
    lefts = rights = 0
    for first, second in zip_longest(left, right, fillvalue=_MISSING):
        lefts += first is not _MISSING
        rights += second is not _MISSING
        if lefts == rights:
            yield first, second
    if lefts != rights:
        raise ValueError(
            f"{left_name} has {lefts:,} entries, but {right_name} has {rights:,}. They must pair up."
        )
