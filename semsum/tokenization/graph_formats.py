"""Reads SDP 2015 and CoNLL-U, and writes SDP 2015."""

import gzip
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from os import PathLike
from pathlib import Path

from .graphs import Edge, Graph

SDP_HEADER = "#SDP 2015\n"
_SDP_FIXED_COLUMNS = 7  # ID FORM LEMMA POS TOP PRED FRAME
_CONLLU_COLUMNS = 10

Row = tuple[int, list[str]]  # line number, columns


class _MalformedRow(ValueError):
    def __init__(self, line_number: int, problem: str) -> None:
        super().__init__(f"line {line_number}: {problem}")


def read_graphs(path: str | PathLike[str]) -> Iterator[Graph]:
    """The graphs of an SDP 2015 or CoNLL-U file, which may be gzipped."""
    opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as lines:
        try:
            yield from graphs_from_lines(lines)
        except (ValueError, EOFError, gzip.BadGzipFile) as error:
            raise ValueError(f"{path}: {error}") from None


def graphs_from_lines(lines: Iterable[str]) -> Iterator[Graph]:
    numbered = enumerate((line.strip() for line in lines), start=1)
    for has_text, group in groupby(numbered, key=lambda item: bool(item[1])):
        if not has_text:
            continue
        block = list(group)
        rows = [(number, line.split("\t")) for number, line in block if not line.startswith("#")]
        if rows:
            is_sdp = rows[0][1][4:5] in (["+"], ["-"])
            yield _from_sdp(rows) if is_sdp else _from_conllu(rows)
        elif re.fullmatch(r"#\w\S*", block[-1][1]):
            yield Graph([], [])  # an SDP id alone: an empty sentence keeps its place


def format_sdp(graph: Graph, sentence_id: int | str) -> str:
    """One sentence's block. A file is `SDP_HEADER` and then its blocks."""
    predicates = sorted({edge.head for edge in graph.edges})
    labels = {(head, tail): label for head, label, tail in graph.edges}
    if len(labels) < len(graph.edges):
        raise ValueError(f"sentence {sentence_id}: SDP cannot hold two edges between the same words.")
    lines = [f"#{sentence_id}"]
    for index, word in enumerate(graph.words):
        flags = ["+" if index in marked else "-" for marked in (graph.tops, predicates)]
        arguments = [labels.get((head, index), "_") for head in predicates]
        lines.append("\t".join([str(index + 1), word, "_", "_", *flags, "_", *arguments]))
    return "\n".join(lines) + "\n\n"


def _from_sdp(rows: list[Row]) -> Graph:
    for number, columns in rows:
        if len(columns) < _SDP_FIXED_COLUMNS or not set(columns[4:6]) <= {"+", "-"}:
            raise _MalformedRow(number, "expected SDP's ID FORM LEMMA POS TOP PRED FRAME, with + or - marks.")
    words = _words(rows)
    predicates = [index for index, (_, columns) in enumerate(rows) if columns[5] == "+"]
    edges = []
    for tail, (number, columns) in enumerate(rows):
        labels = columns[_SDP_FIXED_COLUMNS:]
        if len(labels) != len(predicates):
            raise _MalformedRow(
                number, f"{len(labels)} argument columns, but the sentence has {len(predicates)} predicates."
            )
        edges += [
            Edge(head, label, tail) for head, label in zip(predicates, labels, strict=True) if label != "_"
        ]
    return Graph(words, edges, [index for index, (_, columns) in enumerate(rows) if columns[4] == "+"])


def _from_conllu(rows: list[Row]) -> Graph:
    for number, columns in rows:
        if len(columns) != _CONLLU_COLUMNS:
            raise _MalformedRow(
                number,
                f"neither SDP 2015 (TOP is + or -) nor CoNLL-U (10 columns): {len(columns)} tab-separated.",
            )
    # Ranges (1-2) and empty nodes (1.1) are not words.
    rows = [row for row in rows if not re.fullmatch(r"\d+[-.]\d+", row[1][0])]
    words = _words(rows)
    edges, tops = [], []
    for tail, (number, columns) in enumerate(rows):
        tree_head, tree_label, enhanced = columns[6:9]
        for relation in (f"{tree_head}:{tree_label}" if enhanced == "_" else enhanced).split("|"):
            head, _, label = relation.partition(":")
            if re.fullmatch(r"_|\d+\.\d+", head):
                continue
            if not (head.isdecimal() and int(head) <= len(words) and label):
                raise _MalformedRow(
                    number, f'"{relation}" is not HEAD:LABEL with a head in 0 to {len(words)}.'
                )
            if int(head) == 0:
                tops.append(tail)
            else:
                edges.append(Edge(int(head) - 1, label, tail))
    return Graph(words, edges, tops)


def _words(rows: list[Row]) -> list[str]:
    for expected, (number, columns) in enumerate(rows, start=1):
        if columns[0] != str(expected):
            raise _MalformedRow(number, f'word ID "{columns[0]}" where {expected} should be.')
    return [columns[1] for _, columns in rows]
