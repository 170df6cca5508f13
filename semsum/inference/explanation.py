"""What a model saw in a sentence, and where each word of its headline came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from ..tokenization.words import word_spans
from .mending import mend_names
from .pipeline import SummarizationPipeline
from .search import Headline, attended_positions
from .source import Source
from .spelling import Restored, Span


@dataclass
class Arc:
    """An edge between two words. `attention` is, by layer, its mean weight at the head and at the tail."""

    head: int
    label: str
    tail: int
    attention: list[tuple[float, float]]


@dataclass
class HeadlineWord:
    """`copied` is the share of the word's probability that came from copying the words at `origins`."""

    text: str
    copied: float
    origins: list[int]


@dataclass
class Explanation:
    sentence: str
    words: list[str]
    arcs: list[Arc]
    headline: Headline
    headline_words: list[HeadlineWord]


@torch.no_grad()
def explain(summarizer: SummarizationPipeline, document: str) -> Explanation:
    if not summarizer.codec.writes_headlines:
        raise ValueError(f"a {summarizer.model.config.model_type} model has no graph and copies nothing.")
    search = summarizer.search(num_return_sequences=1)
    [source] = summarizer.preprocess([document], prompt="", exact=search.exact)
    if source is None:
        raise ValueError("there is no text to explain.")
    [[headline]] = search.run([source])
    output = search.read(source, headline.ids, output_attentions=True)
    spans = word_spans(source.lead)
    return Explanation(
        sentence=source.lead,
        words=[source.lead[start:end] for start, end in spans],
        arcs=_arcs(source, spans, output),
        headline=headline,
        headline_words=_headline_words(source, spans, headline, output),
    )


def _arcs(source: Source, spans: list[Span], output: Any) -> list[Arc]:
    layers = [layer[0].mean(0).tolist() for layer in getattr(output, "graph_attentions", None) or ()]
    edges = source.inputs.get("edges", [])
    return [
        Arc(
            head=_overlapping(spans, source.offsets[head])[0],
            label=source.codec.tokenizer.edge_labels[label - 1],
            tail=_overlapping(spans, source.offsets[tail])[0],
            attention=[tuple(layer[index]) for layer in layers],
        )
        for index, (head, label, tail) in enumerate(edges)
    ]


def _headline_words(source: Source, spans: list[Span], headline: Headline, output: Any) -> list[HeadlineWord]:
    ids = headline.ids
    shares, attended = [0.0] * len(ids), []
    if output.copy_attentions is not None:
        attention, gates = output.copy_attentions[0].cpu(), output.generation_gates[0].cpu()
        is_written = torch.tensor(source.inputs["input_ids"]) == torch.tensor(ids)[:, None]  # (steps, source)
        probabilities = output.logits[0, range(len(ids)), ids].exp().cpu()
        shares = ((1 - gates) * (attention * is_written).sum(-1) / probabilities).clamp(max=1).tolist()
        attended = attended_positions(source, ids, attention)
    steps = source.steps(ids)
    groups: list[list[Restored]] = []
    for unit in source.restore(ids, attended):
        if unit.text.startswith(" ") or not groups:
            groups.append([])
        groups[-1].append(unit)

    words = []
    for units in groups:
        if text := "".join(unit.text for unit in units).strip(" .,;:" if len(units) == 1 else " "):
            written = {step for unit in units for step in steps[slice(*unit.decoded)]}
            places = [unit.source for unit in units if unit.source and any(map(str.isalnum, unit.text))]
            origins = sorted({word for place in places for word in _overlapping(spans, place)})
            words.append(HeadlineWord(text, sum(shares[step] for step in written) / len(written), origins))
    if headline.origin == "mended":
        for word in words:
            word.text = mend_names(source.lead, word.text).rstrip(":")
        words = [word for word in words if word.text.lower() in headline.text.lower()]
    if words and headline.text.lower().startswith(words[0].text.lower()):
        words[0].text = headline.text[: len(words[0].text)]
    return words


def _overlapping(spans: Sequence[Span], span: Span) -> list[int]:
    return [index for index, (start, end) in enumerate(spans) if start < span[1] and span[0] < end]
