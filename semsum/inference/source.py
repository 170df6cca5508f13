"""A tokenized source, which can spell and judge what the model writes from it."""

import threading
from collections.abc import Sequence
from typing import Any

from transformers import BatchEncoding, PreTrainedTokenizerBase

from ..tokenization.words import UNKNOWN_SPELLINGS, UNKNOWN_WORD
from .guards import Guards, Limits
from .punctuation import tidy
from .relations import Relation, Relations
from .spelling import UNKNOWN, Restored, Span, Speller

# A fast tokenizer changes its own padding and truncation settings when it is called.
_TOKENIZING = threading.Lock()


class Codec:
    """Goes between text and one tokenizer's ids."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase, writes_headlines: bool) -> None:
        self.tokenizer, self.writes_headlines = tokenizer, writes_headlines
        self.unknown_id = tokenizer.unk_token_id
        self._control_ids = set(tokenizer.all_special_ids) - {self.unknown_id}
        self._word_ids = tokenizer.convert_tokens_to_ids(tokenizer.tokenize(" a"))
        self.is_uncased = self.decode(self.summary_ids("A")).strip() == "a"

    def encode(self, texts: Sequence[str], truncation: bool | str = True) -> BatchEncoding:
        if self.writes_headlines:
            # As in training; the spaces keep every offset where it was.
            texts = [
                UNKNOWN_SPELLINGS.sub(lambda word: UNKNOWN_WORD.ljust(len(word[0])), text) for text in texts
            ]
        with _TOKENIZING:
            return self.tokenizer(
                list(texts),
                padding=True,
                truncation=truncation,
                split_special_tokens=True,
                return_offsets_mapping=self.tokenizer.is_fast,
                return_token_type_ids=False,
                return_tensors="pt",
            )

    def summary_ids(self, text: str) -> list[int]:
        with _TOKENIZING:
            return self.tokenizer(text_target=text, verbose=False)["input_ids"]

    def joins_next_word(self, ids: Sequence[int]) -> bool:
        """Whether the ids end in the middle of a word, as "anti-" does."""
        return not self.decode([*ids, *self._word_ids]).endswith(" a")

    def decode(self, ids: Sequence[int]) -> str:
        ids = [token for token in ids if token not in self._control_ids]
        text = self.tokenizer.decode(ids, clean_up_tokenization_spaces=False)
        return text.replace(self.tokenizer.unk_token, UNKNOWN) if self.unknown_id in ids else text


class Source:
    """One row of a batch. `text` is what the model read: the lead, inside the prompt if there is one."""

    def __init__(
        self, codec: Codec, lead: str, text: str, inputs: dict[str, Any], limits: Limits, faithful: bool
    ) -> None:
        self.codec, self.lead = codec, lead
        self.offsets: list[Span] = inputs["offset_mapping"].tolist() if "offset_mapping" in inputs else []
        self.inputs = {name: row for name, row in inputs.items() if name != "offset_mapping"}
        tokens = zip(inputs["input_ids"].tolist(), self.offsets, strict=False)
        self.unknown_spans = [
            rare.span() if (rare := UNKNOWN_SPELLINGS.match(text, span[0])) else span
            for token, span in tokens
            if token == codec.unknown_id
        ]
        # What truncation dropped cannot have been copied.
        text = text[: max((end for _, end in [*self.offsets, *self.unknown_spans]), default=None)]
        edges = inputs["edges"].tolist() if "edges" in inputs else []
        relations = Relations(text, [self._relation(*edge) for edge in edges if edge[1]])
        self.guards = Guards(lead, limits, faithful, relations)
        self._speller = Speller(text, self.unknown_spans, codec.is_uncased)

    def _relation(self, head: int, label: int, tail: int) -> Relation:
        # Edges count from the first real token, whichever side is padded.
        first = int(self.inputs["attention_mask"].argmax())
        starts = [self.offsets[first + token][0] for token in (head, tail)]
        return Relation(starts[0], self.codec.tokenizer.edge_labels[label - 1], starts[1])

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
