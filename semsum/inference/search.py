"""Chooses headlines: the model's best that has no fault, else a steered search, else an extract."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import mul
from typing import Any

import torch
from transformers import LogitsProcessorList

from ..modeling.keywords import find_keywords
from ..modeling.searching import beam_settings
from .decoding import ExactDecoder, Int8Decoder
from .engine import Engine
from .extraction import PIECE, extract
from .mending import mend_names
from .source import Source, padded_batch
from .steering import Steering
from .words import fold, is_latin

_STEERED_BEAMS = 4
_LIMITED_BEAMS = 8  # ending well within a limit takes more tries
_MAX_NEW_TOKENS = 128
# Too little to shorten.
_MAX_WORDS_TO_KEEP = 4


@dataclass
class Headline:
    """`origin` is "model" (its first choice), "runner-up", "mended", "steered" or "extracted".

    `turned_down` are the faults of the model's first choice. `ids` end with the end token, if it fits.
    """

    text: str
    ids: list[int]
    origin: str
    turned_down: list[str] = field(default_factory=list)
    score: float | None = None


class Search:
    """One batch's search. `options` are those of `generate()`."""

    def __init__(self, engine: Engine, options: dict[str, Any], exact: bool = False) -> None:
        self.engine, self.model, self.exact = engine, engine.model, exact
        self.options = dict(options)
        self.count = self._setting("num_return_sequences") or 1
        self.samples = bool(self._setting("do_sample"))
        ends = self._setting("eos_token_id")
        self.end_ids = [ends] if isinstance(ends, int) else list(ends or [])
        if not (self._setting("max_new_tokens") or self._setting("max_length")):
            self.options["max_new_tokens"] = _MAX_NEW_TOKENS
        elif "max_length" in options and "max_new_tokens" not in options:
            self.options["max_new_tokens"] = None  # or the checkpoint's would win
        # The guards may need more beams than the caller, so the count of sequences is set later.
        plain = self.options | {"num_return_sequences": 1}
        self.settings = beam_settings(self.model, plain) if engine.stepper_class else None
        self.is_int8 = bool(self.settings and engine.has_int8 and not exact)
        self._found: defaultdict[Source, list[Headline]] = defaultdict(list)
        self._turned_down: dict[Source, list[str]] = {}

    def run(self, sources: Sequence[Source]) -> list[list[Headline]]:
        """Each source's headlines, best first."""
        found, turned_down = self._found, self._turned_down

        def wanting(among: Sequence[Source]) -> list[Source]:
            return [source for source in among if len(found[source]) < self.count]

        readable = [source for source in sources if not self._is_left_alone(source)]
        self._attempt(readable)
        # Barred from a wrong verb, a model reaches for a worse one, so after a fault it may only copy.
        copying = [source for source in wanting(readable) if set(turned_down.get(source, ())) - {"length"}]
        if short_enough := [source for source in copying if "length" not in turned_down[source]]:
            self._attempt(short_enough, Steering(short_enough, copying, self.end_ids, watches=False))
        if rest := wanting(readable):
            self._attempt(rest, Steering(rest, copying, self.end_ids, watches=True))
        results = [
            found[source] or [self._extract(source, turned_down.get(source, []))] for source in sources
        ]
        # Samples may repeat, so there can always be as many as were asked for.
        return [(each * self.count)[: self.count] for each in results] if self.samples else results

    def scores(self, source: Source, sequences: list[list[int]]) -> list[float]:
        """Log-probabilities, with the penalties and the keywords' merit by which beam search ranks."""
        repeat_cost, penalty = self._setting("repetition_penalty") or 1, self._setting("length_penalty")
        in_source = dict.fromkeys(
            source.inputs["input_ids"], self._setting("encoder_repetition_penalty") or 1
        )
        encoded = self.model.get_encoder()(**padded_batch([source], self.model.device), return_dict=True)
        [keywords] = find_keywords(self.model, encoded)
        scores = []
        for ids, logits in zip(sequences, self.read(source, *sequences, encoded=encoded).logits, strict=True):
            written = logits.float().log_softmax(-1)[range(len(ids)), ids].tolist()
            costs = [
                (repeat_cost if token in (self.start_id, *ids[:step]) else 1) / in_source.get(token, 1)
                for step, token in enumerate(ids)
            ]
            score = sum(map(mul, written, costs)) / len(ids) ** (1 if penalty is None else penalty)
            scores.append(score + keywords.merit(ids) if keywords else score)
        return scores

    def read(self, source: Source, *sequences: list[int], encoded: Any = None, **flags: bool) -> Any:
        """The model's output when it is made to write each of `sequences`. Several need `encoded`."""
        device, longest = self.model.device, max(map(len, sequences))
        fed = [[self.start_id, *ids[:-1], *[self.start_id] * (longest - len(ids))] for ids in sequences]
        inputs = padded_batch([source], device)
        if encoded is not None:
            repeated = {
                name: part.repeat_interleave(len(fed), 0)
                for name, part in encoded.items()
                if torch.is_tensor(part)
            }
            mask = inputs["attention_mask"].expand(len(fed), -1)
            inputs = {"encoder_outputs": type(encoded)(**repeated), "attention_mask": mask}
        return self.model(**inputs, decoder_input_ids=torch.tensor(fed, device=device), **flags)

    @property
    def start_id(self) -> int:
        start = self._setting("decoder_start_token_id")
        return self._setting("bos_token_id") if start is None else start

    def _setting(self, name: str) -> Any:
        if name == "max_new_tokens" and name in self.options:  # None there turns the checkpoint's off
            return self.options[name]
        given = self.options.get(name, getattr(self.options.get("generation_config"), name, None))
        return getattr(self.model.generation_config, name, None) if given is None else given

    def _is_left_alone(self, source: Source) -> bool:
        """Whether the source is its own headline, or is in a script that the model cannot read."""
        if not source.faithful:
            return False
        unknown = sum(end - start for start, end in source.unknown_spans)
        is_short = len(PIECE.findall(source.lead)) <= _MAX_WORDS_TO_KEEP
        is_foreign = not source.lead.isascii() and not is_latin(source.lead) and source.codec.reads_only_latin
        return 2 * unknown > len(source.lead.replace(" ", "")) or is_short or is_foreign

    def _attempt(self, sources: Sequence[Source], steering: Steering | None = None) -> None:
        for source, sequences in zip(sources, self._generate(sources, steering), strict=True):
            found, own_words = self._found[source], not steering or source not in steering.copying
            for rank, ids in enumerate(sequences):
                if len(found) == self.count:
                    break
                text = self._spell(source, ids)
                faults = source.guards.faults(text, own_words) if source.is_guarded else []
                self._turned_down.setdefault(source, faults)
                origin = "steered" if steering else "runner-up" if rank else "model"
                if "name" in faults:
                    text, origin = mend_names(source.lead, text), "mended"
                    faults = source.guards.faults(text, own_words)
                if not faults and self._is_new(text, found):
                    found.append(Headline(text, ids, origin, self._turned_down[source]))

    @cached_property
    def _decoder(self) -> ExactDecoder | Int8Decoder:
        assert self.settings
        return self.engine.decoder(self.settings, self.exact)

    def _generate(self, sources: Sequence[Source], steering: Steering | None) -> list[list[list[int]]]:
        """Each source's sequences, without the start token and the padding."""
        if not sources:
            return []
        changes: dict[str, Any] = {"num_return_sequences": self.count}
        if not self.samples:
            fewest = self.count
            if steering:
                fewest = max(2 * self.count, _LIMITED_BEAMS if sources[0].limits else _STEERED_BEAMS)
            beams = max(self._setting("num_beams") or 1, fewest)
            changes = {"num_beams": beams, "num_return_sequences": beams}
            if steering:
                changes["early_stopping"] = self.options.get("early_stopping", True)
        options = self.options | changes
        if settings := self.settings and beam_settings(self.model, options):
            return self._decoder.search(sources, settings, steering)
        if steering:
            options["logits_processor"] = LogitsProcessorList(
                [*options.get("logits_processor", []), steering]
            )
        output = self.model.generate(**padded_batch(sources, self.model.device), **options)
        sequences = [self._trimmed(ids) for ids in getattr(output, "sequences", output)[:, 1:].tolist()]
        each = options["num_return_sequences"]
        return [sequences[start : start + each] for start in range(0, len(sequences), each)]

    def _trimmed(self, ids: list[int]) -> list[int]:
        return ids[: next((length for length, token in enumerate(ids, 1) if token in self.end_ids), None)]

    def _spell(self, source: Source, ids: list[int]) -> str:
        is_ambiguous = source.codec.unknown_id in ids and len(source.unknown_spans) > 1
        if not is_ambiguous or getattr(self.model, "copy_head", None) is None:
            return source.spell(ids)
        attention = self.read(source, ids, output_attentions=True).copy_attentions
        return source.spell(ids, attended_positions(source, ids, attention[0]))

    def _is_new(self, text: str, found: list[Headline]) -> bool:
        return self.samples or all(_letters(text) != _letters(other.text) for other in found)

    def _extract(self, source: Source, turned_down: list[str]) -> Headline:
        max_tokens = self._setting("max_new_tokens") or self._setting("max_length") - 1

        def faults(text: str) -> list[str]:
            is_long = len(source.codec.summary_ids(text)) > max_tokens + 1
            return source.guards.faults(text) + ["length"] * is_long

        text = extract(source.lead, faults)
        return Headline(text, source.codec.summary_ids(text)[:max_tokens], "extracted", turned_down)


def attended_positions(source: Source, ids: list[int], attention: torch.Tensor) -> list[int]:
    """For each step, the most attended of the source's tokens that equal the one written."""
    is_written = torch.tensor(source.inputs["input_ids"]) == torch.tensor(ids)[:, None]  # (steps, source)
    return (attention.cpu() + is_written).argmax(-1).tolist()


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, fold(text)))
