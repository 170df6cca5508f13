"""`pipeline("summarization")`, which Transformers 5 removed, for any sequence-to-sequence model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, pipelines
from transformers.pipelines.base import Pipeline

from ..checkpoints import DEFAULT_MODEL
from .engine import Engine
from .guards import Limits
from .lead import clean, find_lead
from .search import Headline, Search
from .source import Codec, Source
from .streaming import full_windows, in_batches, thread_count

BATCH_SIZE = 32
# Documents are sorted by length among this many batches, so that little is padding.
SORTED_BATCHES = 8

_PREPROCESS_KEYS = ("lead", "prompt", "truncation", "guards", "max_words", "max_chars", "exact")
_POSTPROCESS_KEYS = ("return_text", "return_tensors", "return_scores")
# Transformers 4 took these; spacing is always restored here.
_IGNORED_KEYS = ("clean_up_tokenization_spaces",)


class SummarizationPipeline(Pipeline):
    """Turns a document, or a list or stream of them, into `{"summary_text": ...}`.

    These arguments go to `pipeline()` or to a call, as does any argument of `generate()`:

    - `max_words`, `max_chars`: limits within which the headline is complete.
    - `num_return_sequences`: up to so many distinct headlines, best first.
    - `return_scores`, `return_tensors`: add `score`; give `summary_token_ids` in place of text.
    - `guards`: turn down headlines with a fault, such as a number that the document lacks.
    - `lead`: read only the first sentence. This and `guards` are on for this package's models.
    - `prompt`: text that goes before the document, or around its `{document}`.
    - `exact`: run the model in torch, as `generate()` does, rather than in int8 with its shortcuts.
    """

    _load_tokenizer = True
    _load_processor = False
    _load_image_processor = False
    _load_video_processor = False
    _load_feature_extractor = False

    def __call__(
        self,
        inputs: str | Iterable[str],
        num_workers: int | None = None,
        batch_size: int | None = None,
        **kwargs: Any,
    ) -> Any:
        preprocess, forward, postprocess = self._settings(kwargs)
        is_single = isinstance(inputs, str | bytes | float | Mapping | None)
        documents: Any = [inputs] if is_single else inputs
        results = (
            self.postprocess(headlines, **postprocess)
            for headlines in self._stream(documents, batch_size, preprocess, forward, postprocess)
        )
        if is_single:
            return next(results)
        # As in Transformers 4, a stream yields lists, and a list of single headlines is flat.
        if isinstance(inputs, Iterator | torch.utils.data.Dataset):
            return results
        is_flat = Search(self.engine, **forward).count == 1
        return [result[0] if is_flat else result for result in results]

    def headlines(
        self, documents: Iterable[str], batch_size: int | None = None, **kwargs: Any
    ) -> Iterator[list[Headline]]:
        """Like a call, but each headline also tells how it was chosen."""
        preprocess, forward, postprocess = self._settings(kwargs)
        return self._stream(documents, batch_size, preprocess, forward, postprocess)

    def is_int8(self, **kwargs: Any) -> bool:
        """Whether a call with these arguments runs the model in int8."""
        return self.search(**kwargs).is_int8

    def search(self, **kwargs: Any) -> Search:
        """A search with a call's arguments, for sources that `preprocess` made."""
        return Search(self._current_engine(), **self._settings(kwargs)[1])

    @cached_property
    def codec(self) -> Codec:
        return Codec(self.tokenizer, writes_headlines=hasattr(self.model.config, "copy_only_token_ids"))

    @cached_property
    def engine(self) -> Engine:
        return Engine(self.model, self.tokenizer)

    def save_pretrained(self, save_directory: str, **kwargs: Any) -> None:
        # The base class would add `custom_pipelines` to the config, which then demands trust_remote_code.
        self.model.save_pretrained(save_directory, **kwargs)
        self.tokenizer.save_pretrained(save_directory, **kwargs)

    def preprocess(
        self,
        documents: Sequence[str],
        lead: bool | None = None,
        prompt: str | None = None,
        truncation: bool | str = True,
        guards: bool | None = None,
        max_words: int | None = None,
        max_chars: int | None = None,
        exact: bool = False,
    ) -> list[Source | None]:
        """Tokenizes one batch. A blank document has no source."""
        limits = Limits(max_words, max_chars)
        lead, guards = (self.codec.writes_headlines if flag is None else flag for flag in (lead, guards))
        leads = [find_lead(document) if lead else clean(document) for document in documents]
        texts = [self._prompted(text, prompt) for text in leads if text]
        encoded = self.codec.encode(texts, truncation, self.engine.parser(exact)) if texts else []
        rows = zip(texts, encoded, strict=True)
        return [Source(self.codec, text, *next(rows), limits, guards) if text else None for text in leads]

    def _forward(
        self, sources: list[Source | None], return_scores: bool = False, **search_settings: Any
    ) -> list[list[Headline]]:
        search = Search(self.engine, **search_settings)
        present = [source for source in sources if source]
        found = dict(zip(present, search.run(present), strict=True))
        if return_scores:
            for source, headlines in found.items():
                scores = search.scores(source, [headline.ids for headline in headlines])
                for headline, score in zip(headlines, scores, strict=True):
                    headline.score = score
                headlines.sort(key=lambda headline: -(headline.score or 0))
        return [found[source] if source else [Headline("", [], "extracted")] for source in sources]

    def postprocess(
        self,
        headlines: list[Headline],
        return_text: bool | None = None,
        return_tensors: bool = False,
        return_scores: bool = False,
    ) -> list[dict[str, Any]]:
        results = []
        for headline in headlines:
            result: dict[str, Any] = {}
            if return_text or not return_tensors:
                result["summary_text"] = headline.text
            if return_tensors:
                result["summary_token_ids"] = torch.tensor([Search(self.engine, {}).start_id, *headline.ids])
            if return_scores:
                result["score"] = headline.score
            results.append(result)
        return results

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        preprocess = {key: kwargs.pop(key) for key in _PREPROCESS_KEYS if key in kwargs}
        postprocess = {key: kwargs.pop(key) for key in _POSTPROCESS_KEYS if key in kwargs}
        options = (kwargs.pop("generate_kwargs", None) or {}) | kwargs
        return preprocess, {key: options[key] for key in options if key not in _IGNORED_KEYS}, postprocess

    def _settings(self, kwargs: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any]]:
        """A call's arguments, over those that the pipeline was made with."""
        preprocess, options, postprocess = self._sanitize_parameters(**kwargs)
        preprocess = self._preprocess_params | preprocess
        forward = {"options": self._forward_params | options, "exact": preprocess.get("exact", False)}
        return preprocess, forward, self._postprocess_params | postprocess

    def _stream(
        self,
        documents: Iterable[str],
        batch_size: int | None,
        preprocess: dict[str, Any],
        forward: dict[str, Any],
        postprocess: dict[str, Any],
    ) -> Iterator[list[Headline]]:
        batch_size = batch_size or self._batch_size or BATCH_SIZE
        texts = map(_as_text, documents)

        def summarize(batch: list[str]) -> list[list[Headline]]:
            sources = self.preprocess(batch, **preprocess)
            return self.forward(sources, **forward, return_scores=postprocess.get("return_scores"))

        for window in full_windows(texts, batch_size * SORTED_BATCHES):
            engine = self._current_engine()
            # In int8 a thread takes a batch. Torch has its own threads, which share each product.
            is_threaded = len(window) > 1 and Search(engine, **forward).is_int8
            yield from in_batches(summarize, window, batch_size, thread_count() if is_threaded else 1)

    def _current_engine(self) -> Engine:
        if not self.engine.serves(self.model, self.tokenizer):
            self.engine = Engine(self.model, self.tokenizer)
        return self.engine

    def _prompted(self, document: str, prompt: str | None) -> str:
        if prompt is None:
            tasks = getattr(self.model.config, "task_specific_params", None) or {}
            prompt = tasks.get("summarization", {}).get("prefix") or ""
        if "{document}" in prompt:
            return prompt.replace("{document}", document)
        return f"{prompt} {document}" if prompt[-1:].strip() else prompt + document


def _as_text(document: Any) -> str:
    if document is None or document != document:  # pandas marks an empty cell with NaN
        return ""
    if not isinstance(document, str):
        raise TypeError(f"a document is a string, not {type(document).__name__}.")
    return document


pipelines.PIPELINE_REGISTRY.register_pipeline(
    "summarization",
    pipeline_class=SummarizationPipeline,
    pt_model=AutoModelForSeq2SeqLM,
    default={"model": (DEFAULT_MODEL, "main")},
    type="text",
)
getattr(pipelines, "REMOVED_TASKS", {}).pop("summarization", None)
