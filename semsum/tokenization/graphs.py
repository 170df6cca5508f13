"""Labelled dependency graphs over a sentence's words."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Edge(NamedTuple):
    """A relation between two words, which are counted from 0."""

    head: int
    label: str
    tail: int


@dataclass
class Graph:
    """A sentence's words and their relations. `spans` are the words' places in the text, if known."""

    words: list[str]
    edges: list[Edge]
    tops: list[int] = field(default_factory=list)
    spans: list[tuple[int, int]] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        self.edges = sorted(Edge(*edge) for edge in self.edges)
        nodes = [*self.tops, *(node for head, _, tail in self.edges for node in (head, tail))]
        for node in nodes:
            if not 0 <= node < len(self.words):
                raise ValueError(
                    f"a graph of {len(self.words)} words has no word {node} (they count from 0)."
                )
