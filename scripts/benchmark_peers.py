"""What `benchmark.py` races: our pipeline, and CTranslate2 in int8. Each takes texts and gives texts."""

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
from transformers import AutoConfig, AutoTokenizer, PreTrainedTokenizerBase, PreTrainedTokenizerFast

from semsum.inference import SummarizationPipeline
from semsum.inference.calibration import Calibration
from semsum.tokenization.words import UNKNOWN_SPELLINGS, UNKNOWN_WORD

Summarize = Callable[[list[str]], list[str]]
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ours(summarizer: SummarizationPipeline, **options: Any) -> Summarize:
    return lambda texts: [result["summary_text"] for result in summarizer(texts, **options)]


def without_shortlist(summarizer: SummarizationPipeline) -> SummarizationPipeline:
    model = copy.deepcopy(summarizer.model)
    Calibration.stored(model)._replace(shortlist=None).store(model)
    return SummarizationPipeline(model=model, tokenizer=summarizer.tokenizer, device="cpu")


class Converter(ctranslate2.converters.TransformersConverter):
    def _load(self) -> Any:
        """The stock converter gives BART's decoder as many heads as its encoder."""
        spec, config = super()._load(), AutoConfig.from_pretrained(self._model_name_or_path)
        spec.decoder.num_heads = np.int16(getattr(config, "decoder_attention_heads", spec.decoder.num_heads))
        return spec


class Peer:
    """A stock model, converted for CTranslate2."""

    def __init__(self, name: str, folder: Path, prepare: Callable[[str], str]) -> None:
        self.folder, self.prepare = folder, prepare
        Converter(name).convert(str(folder), quantization="int8")
        self.tokenizer: PreTrainedTokenizerBase = AutoTokenizer.from_pretrained(name)
        self.tokenizer.backend_tokenizer.no_truncation()  # it keeps the limit of its last call
        self._translator = cache(self._new_translator)

    @classmethod
    def of_backbone(cls, summarizer: SummarizationPipeline, folder: Path) -> "Peer":
        """The very Transformer of a model without graph or copying. `use_vmap` gives it our shortlist."""
        backbone, tokenizer = copy.deepcopy(summarizer.model.backbone), summarizer.tokenizer
        backbone.config.normalize_before = False  # the converter reads it
        backbone.save_pretrained(folder / "stock")
        stock = PreTrainedTokenizerFast(
            tokenizer_object=tokenizer.backend_tokenizer, **tokenizer.special_tokens_map
        )
        stock.save_pretrained(folder / "stock")
        peer = cls(str(folder / "stock"), folder / "converted", partial(UNKNOWN_SPELLINGS.sub, UNKNOWN_WORD))
        listed = tokenizer.convert_ids_to_tokens(Calibration.stored(summarizer.model).shortlist or [])
        lines = [f"\t{' '.join(listed)}", *(f"{token}\t{token}" for token in tokenizer.get_vocab())]
        (peer.folder / "vmap.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return peer

    def summarize(self, workers: int = CORES, batch_size: int = 32, **options: Any) -> Summarize:
        backend = self.tokenizer.backend_tokenizer

        def run(texts: list[str]) -> list[str]:
            sources = [each.tokens for each in backend.encode_batch([self.prepare(text) for text in texts])]
            results = self._translator(workers).translate_batch(sources, max_batch_size=batch_size, **options)
            return backend.decode_batch(
                [list(map(backend.token_to_id, each.hypotheses[0])) for each in results]
            )

        return run

    def setups(self, is_batched: bool, **options: Any) -> Iterator[Summarize]:
        """The thread settings and batch sizes, of which the fastest counts."""
        sizes: Sequence[int] = (8, 16, 32, 64) if is_batched else (1,)
        for size in sizes:
            yield self.summarize(CORES, size, **options)
        yield self.summarize(1, sizes[-1], **options)

    def _new_translator(self, workers: int) -> ctranslate2.Translator:
        threads = {"inter_threads": workers, "intra_threads": CORES // workers}
        return ctranslate2.Translator(str(self.folder), compute_type="int8", **threads)
