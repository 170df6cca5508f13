"""A tokenized source, which can spell and judge what the model writes from it."""

import copy
import threading
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import torch
from transformers import PreTrainedTokenizerBase, TokenizersBackend

from ..tokenization.edges import pad_edges, token_spans
from ..tokenization.tokenization_semsum import SemSumTokenizer
from ..tokenization.words import UNKNOWN_SPELLINGS, UNKNOWN_WORD
from .guards import Guards, Limits
from .punctuation import tidy
from .relations import Relation, Relations
from .spelling import UNKNOWN, Restored, Span, Speller
from .words import is_latin

# A fast tokenizer changes its own padding and truncation settings when it is called.
_TOKENIZING = threading.Lock()


class Codec:
    """Goes between text and one tokenizer's ids."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, writes_headlines: bool) -> None:
        self.tokenizer, self.writes_headlines = tokenizer, writes_headlines
        self.unknown_id = tokenizer.unk_token_id
        self._control_ids = set(tokenizer.all_special_ids) - {self.unknown_id}
        self._decode = partial(tokenizer.decode, clean_up_tokenization_spaces=False)
        if isinstance(tokenizer, SemSumTokenizer):  # the same text in half the time
            self._decode = partial(tokenizer.backend_tokenizer.decode, skip_special_tokens=False)
        self._word_ids = tokenizer.convert_tokens_to_ids(tokenizer.tokenize(" a"))
        self.is_uncased = self.decode(self.summary_ids("A")).strip() == "a"

    @cached_property
    def reads_only_latin(self) -> bool:
        """T5's vocabulary can spell Russian letter by letter, but its model cannot read it."""
        vocabulary = self.tokenizer.get_vocab()
        return sum(map(is_latin, vocabulary)) > 0.95 * len(vocabulary)

    def encode(self, texts: Sequence[str], truncation: bool | str, parser: Any) -> list[dict[str, list[Any]]]:
        """Each text's ids, offsets and edges, without padding."""
        if self.writes_headlines:
            # As in training; the spaces keep every offset where it was.
            texts = [
                UNKNOWN_SPELLINGS.sub(lambda word: UNKNOWN_WORD.ljust(len(word[0])), text) for text in texts
            ]
            if not self.is_uncased:
                texts = list(map(_without_all_capitals, texts))
        tokenizer = self.tokenizer
        has_graphs = bool(getattr(tokenizer, "edge_labels", None))
        with _TOKENIZING:  # the parser comes after, so that threads can share the time it takes
            encoding = (partial(TokenizersBackend.__call__, tokenizer) if has_graphs else tokenizer)(
                list(texts),
                truncation=truncation,
                split_special_tokens=True,
                return_offsets_mapping=tokenizer.is_fast,
                return_token_type_ids=False,
                return_attention_mask=False,
            )
        if has_graphs:
            parsing = copy.copy(tokenizer)
            parsing.parser = parser
            encoding["edges"] = parsing._edges(texts, list(map(token_spans, encoding.encodings)), None, False)
        return [dict(zip(encoding, row, strict=True)) for row in zip(*encoding.values(), strict=True)]

    def loses_case(self, text: str) -> bool:
        """Whether the model sees no capitals in this text, so that a headline's must be put back."""
        words = UNKNOWN_SPELLINGS.sub("", text)
        return self.is_uncased or (self.writes_headlines and (words.islower() or words.isupper()))

    def summary_ids(self, text: str) -> list[int]:
        with _TOKENIZING:
            return self.tokenizer(text_target=text, verbose=False)["input_ids"]

    def joins_next_word(self, ids: Sequence[int]) -> bool:
        """Whether the ids end in the middle of a word, as "anti-" does."""
        return not self.decode([*ids, *self._word_ids]).endswith(" a")

    def decode(self, ids: Sequence[int]) -> str:
        ids = [token for token in ids if token not in self._control_ids]
        text = self._decode(ids)
        return text.replace(self.tokenizer.unk_token, UNKNOWN) if self.unknown_id in ids else text


def _without_all_capitals(text: str) -> str:
    """A cased vocabulary cuts such text into scraps. Each letter keeps its offset, "İ" too."""
    return "".join(char.lower()[0] for char in text) if text.isupper() else text


class Source:
    """One document. `text` is what the model read: the lead, inside the prompt if there is one."""

    def __init__(
        self, codec: Codec, lead: str, text: str, inputs: dict[str, Any], limits: Limits, faithful: bool
    ) -> None:
        self.codec, self.lead, self.limits, self.faithful = codec, lead, limits, faithful
        self.is_guarded = faithful or bool(limits)
        self.offsets: list[Span] = inputs.pop("offset_mapping", [])
        self.inputs = inputs
        tokens = zip(inputs["input_ids"], self.offsets, strict=False)
        self.unknown_spans = [
            rare.span() if (rare := UNKNOWN_SPELLINGS.match(text, span[0])) else span
            for token, span in tokens
            if token == codec.unknown_id
        ]
        # What truncation dropped cannot have been copied.
        self._text = text[: max((end for _, end in [*self.offsets, *self.unknown_spans]), default=None)]
        self._speller = Speller(self._text, self.unknown_spans, codec.loses_case(text))

    @cached_property
    def guards(self) -> Guards:
        edges = [
            Relation(
                self.offsets[head][0], self.codec.tokenizer.edge_labels[label - 1], self.offsets[tail][0]
            )
            for head, label, tail in self.inputs.get("edges", ())
        ]
        return Guards(self.lead, self.limits, self.faithful, Relations(self._text, edges))

    def spell(self, ids: Sequence[int], attended: Sequence[int] = ()) -> str:
        return tidy("".join(unit.text for unit in self.restore(ids, attended)), self.codec.writes_headlines)

    def restore(self, ids: Sequence[int], attended: Sequence[int] = ()) -> list[Restored]:
        """`attended` is the most attended source position at each step, if that is known."""
        spans = [self.offsets[attended[step]] for step in self.steps(ids)] if attended else []
        return self._speller.restore(self.codec.decode(ids), spans)

    def steps(self, ids: Sequence[int]) -> list[int]:
        """For each character of the decoded text, the step that wrote it."""
        steps: list[int] = []
        for step in range(len(ids)):
            steps += [step] * (len(self.codec.decode(ids[: step + 1])) - len(steps))
        return steps


def padded_batch(sources: Sequence[Source], device: torch.device) -> dict[str, torch.Tensor]:
    """A model's inputs, padded on the right."""
    rows = [source.inputs["input_ids"] for source in sources]
    longest, padding = max(map(len, rows)), sources[0].codec.tokenizer.pad_token_id or 0
    batch = {
        "input_ids": [row + [padding] * (longest - len(row)) for row in rows],
        "attention_mask": [[1] * len(row) + [0] * (longest - len(row)) for row in rows],
    }
    if "edges" in sources[0].inputs:
        batch["edges"] = pad_edges([source.inputs["edges"] for source in sources])
    return {name: torch.tensor(values, device=device) for name, values in batch.items()}
