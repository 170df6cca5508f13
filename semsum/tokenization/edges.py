"""Moves a graph from words onto tokens."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

from tokenizers import Encoding

from .graphs import Graph
from .words import Span

PADDING_EDGE = [0, 0, 0]

TokenEdges = list[list[int]]  # head, label id, tail


def token_spans(encoding: Encoding, word_starts: Sequence[int] | None = None) -> dict[int, Span]:
    """
    Where each of the document's tokens is in it, by its position among the real tokens.

    For text that came split into words, offsets count within a word, and `word_starts` places the words.
    """
    first_real = encoding.attention_mask.index(1) if 1 in encoding.attention_mask else 0
    spans = {}
    tokens = zip(
        encoding.sequence_ids, encoding.special_tokens_mask, encoding.word_ids, encoding.offsets, strict=True
    )
    for position, (sequence, is_added, word, (start, end)) in enumerate(tokens):
        if not sequence and not is_added:
            shift = word_starts[word] if word_starts and word is not None else 0
            spans[position - first_real] = (start + shift, end + shift)
    return spans


def token_edges(
    graph: Graph, words: Sequence[Span], tokens: Mapping[int, Span], label_ids: Mapping[str, int]
) -> TokenEdges:
    """Each edge on its words' first tokens. Edges to a word without tokens are dropped."""
    positions, ends = list(tokens), [end for _, end in tokens.values()]
    first_tokens = {}
    for word, (start, end) in enumerate(words):
        index = bisect_right(ends, start)
        if start < end and index < len(ends) and tokens[positions[index]][0] < end:
            first_tokens[word] = positions[index]
    for edge in graph.edges:
        if edge.label not in label_ids:
            raise ValueError(f'the edge label "{edge.label}" is not one of the tokenizer\'s edge_labels.')
    return [
        [first_tokens[head], label_ids[label], first_tokens[tail]]
        for head, label, tail in graph.edges
        if head in first_tokens and tail in first_tokens
    ]


def pad_edges(
    rows: Sequence[TokenEdges], multiple_of: int | None = None, at_least: int = 1
) -> list[TokenEdges]:
    count = max([at_least, *map(len, rows)])  # an empty list would lose its last dimension
    count += -count % (multiple_of or 1)
    return [[*row, *[PADDING_EDGE] * (count - len(row))] for row in rows]
