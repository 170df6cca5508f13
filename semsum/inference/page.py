"""Draws an explanation as one HTML page, with no script and nothing to fetch."""

import unicodedata
from collections.abc import Sequence
from importlib.resources import files
from itertools import accumulate
from typing import Any

import jinja2

from .explanation import Arc, Explanation

# In pixels, for the page's monospaced fonts.
_CHARACTER_WIDTH = 9
_LABEL_CHARACTER_WIDTH = 6.2
_WORD_GAP = 18
_MIN_WORD_WIDTH = 56
_LEVEL_HEIGHT = 26
_PORT_GAP = 8


def render_page(explanation: Explanation) -> str:
    edges = _edges_of_columns(explanation.words, explanation.arcs)
    centres = [(left + right) / 2 for left, right in edges]
    levels = _levels(explanation.arcs)
    headline = [word.text for word in explanation.headline_words]
    headline_edges = _edges_of_columns(headline, [])
    headline_width = headline_edges[-1][1] if headline else 0
    width = max(edges[-1][1], headline_width)
    origins = [centres[origin] for word in explanation.headline_words for origin in word.origins]
    # The headline sits under the words that it copies.
    middle = sum(origins) / len(origins) if origins else 0
    indent = min(max(0, middle - headline_width / 2), width - headline_width)
    template = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        explanation=explanation,
        width=width,
        top=_LEVEL_HEIGHT * max(levels, default=0) + 14,
        centres=centres,
        arcs=_placed(explanation.arcs, levels, centres),
        layers=len(explanation.arcs[0].attention) if explanation.arcs else 0,
        headline_centres=[indent + (left + right) / 2 for left, right in headline_edges],
        text_width=_text_width,
    )


def _text_width(text: str) -> float:
    return _CHARACTER_WIDTH * sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in text)


def _edges_of_columns(words: Sequence[str], arcs: Sequence[Arc]) -> list[tuple[float, float]]:
    """Each word's column is wide enough for the word, and for the label of an arc to its neighbour."""
    widths = [max(_text_width(word) + _WORD_GAP, _MIN_WORD_WIDTH * word[0].isalnum()) for word in words]
    for arc in arcs:
        if abs(arc.head - arc.tail) == 1:
            needed = _LABEL_CHARACTER_WIDTH * len(arc.label) + 4 * _PORT_GAP
            lacking = max(0, needed - (widths[arc.head] + widths[arc.tail]) / 2)
            widths[arc.head] += lacking
            widths[arc.tail] += lacking
    return [(right - width, right) for right, width in zip(accumulate(widths), widths, strict=True)]


def _levels(arcs: Sequence[Arc]) -> list[int]:
    """Each arc rises above the shorter ones that it shares a stretch with."""
    levels = [0] * len(arcs)
    stretches = [sorted((arc.head, arc.tail)) for arc in arcs]
    for index in sorted(range(len(arcs)), key=lambda index: abs(arcs[index].head - arcs[index].tail)):
        left, right = stretches[index]
        below = [
            level
            for level, (start, end) in zip(levels, stretches, strict=True)
            if start < right and left < end
        ]
        levels[index] = max(below, default=0) + 1
    return levels


def _placed(arcs: Sequence[Arc], levels: list[int], centres: list[float]) -> list[dict[str, Any]]:
    """Where each arc leaves and meets its words. Arcs at one word stand side by side, the highest inmost."""
    ports: dict[tuple[int, int], float] = {}
    for word, centre in enumerate(centres):
        ends = [
            (index, arc.head + arc.tail - word)
            for index, arc in enumerate(arcs)
            if word in (arc.head, arc.tail)
        ]
        ends.sort(key=lambda end: (end[1] > word, levels[end[0]] * (-1 if end[1] > word else 1)))
        for rank, (index, _) in enumerate(ends):
            ports[index, word] = centre + _PORT_GAP * (rank - (len(ends) - 1) / 2)
    return [
        {
            "arc": arc,
            "head": round(ports[index, arc.head], 1),
            "tail": round(ports[index, arc.tail], 1),
            "y": -_LEVEL_HEIGHT * levels[index],
            "label_width": _LABEL_CHARACTER_WIDTH * len(arc.label) + 4,
        }
        for index, arc in enumerate(arcs)
    ]
