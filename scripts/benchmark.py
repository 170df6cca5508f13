"""
Races the pipeline against CTranslate2 and the library's loop, text in to text out, on the same cores.

Options are chosen on validation rows, and then timed on test rows, the sides taking turns.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from benchmark_peers import CORES, Peer, Summarize, ours, without_shortlist
from transformers import AutoTokenizer, GenerationMixin
from transformers.utils import logging

from semsum import SemSumConfig, SemSumForConditionalGeneration, SemSumTokenizer
from semsum.data import read_examples
from semsum.evaluation import mean_scores
from semsum.inference import SummarizationPipeline, load_summarizer
from semsum.inference.calibration import Calibration, measure_ranges
from semsum.trainers.vocabulary import SPECIAL_TOKENS, count_words

ALLOWED_LOSS = 0.15  # ROUGE-1, against exact beam search
PLAIN = {"guards": False, "lead": False}  # what the peer lacks
FLAN, FLAN_PROMPT = "google/flan-t5-small", "Briefly summarize this sentence: "
PAPER_STEPS, PAPER_SHORTLIST = 11, 2000


class Bench:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments, self.folder = arguments, folder

    def column(self, corpus: str, split: str, rows: int | None, name: str = "document") -> list[Any]:
        examples = read_examples(self.arguments.data / corpus / f"{split}.jsonl.gz")
        return [example[name] for example in islice(examples, rows)]

    def race(
        self,
        title: str,
        corpus: str,
        sides: Mapping[str, Iterable[Summarize]],
        share: float,
        is_batched: bool = True,
    ) -> None:
        """Prints each side's sentences a second on a `share` of the rows, with the fastest of its setups."""
        rows = max(2, round(self.arguments.rows * share))
        trial, texts = self.column(corpus, "validation", max(2, rows // 3)), self.column(corpus, "test", rows)

        def speed(summarize: Summarize, texts: list[str]) -> float:
            start = time.perf_counter()
            for batch in [texts] if is_batched else ([text] for text in texts):
                summarize(batch)
            return len(texts) / (time.perf_counter() - start)

        def warm_speed(summarize: Summarize) -> float:
            return max(speed(summarize, trial) for _ in range(2))

        best = {name: max(setups, key=warm_speed) for name, setups in sides.items()}
        rounds = [[speed(side, texts) for side in best.values()] for _ in range(self.arguments.repeats)]
        speeds = list(map(statistics.median, zip(*rounds, strict=True)))
        print(f"\n{title}, {'batched' if is_batched else 'one at a time'}, {len(texts)} rows of {corpus}")
        for name, value in zip(best, speeds, strict=True):
            print(
                f"  {name:34}{value:8.1f} a second; the first is {speeds[0] / value:.2f} times that",
                flush=True,
            )

    def transformer(self) -> None:
        summarizer = load_summarizer(self.arguments.transformer, device="cpu")
        peer, config = (
            Peer.of_backbone(summarizer, self.folder / "transformer"),
            summarizer.model.generation_config,
        )
        documents, references = (
            self.column("gigaword", "validation", self.arguments.quality_rows, name)
            for name in ("document", "summary")
        )

        def rouge(summarize: Summarize) -> float:
            return mean_scores(summarize(documents), references, protocol="gigaword", metrics=["rouge"])[
                "rouge1"
            ]

        def decoded(summarizer: SummarizationPipeline, **options: Any) -> Summarize:
            """Spelled as the peer's headlines are, so that only the tokens count."""
            return lambda texts: summarizer.tokenizer.backend_tokenizer.decode_batch(
                [
                    each["summary_token_ids"].tolist()
                    for each in summarizer(texts, return_tensors=True, **options)
                ]
            )

        exact = rouge(decoded(summarizer, exact=True, **PLAIN))
        print(f"\nExact beam search: ROUGE-1 {exact:.2f} on {len(documents)} validation rows")

        def cheapest(
            name: str, build: Callable[..., Summarize], choices: list[dict[str, Any]]
        ) -> dict[str, Any]:
            """The first of `choices` that is good enough, or else the last."""
            for options in choices:
                score = rouge(build(**options))
                print(f"  {name}, {options}: {score - exact:+.2f}", flush=True)
                if score >= exact - ALLOWED_LOSS:
                    return options
            print(f"  No option of {name} is within {ALLOWED_LOSS}.")
            return options

        beams = range(1, config.num_beams + 1)
        full = without_shortlist(summarizer)
        our_choices = [
            {"num_beams": count, "early_stopping": early} for count in beams for early in (True, False)
        ][1:]
        # With a patience of 1 / beams, it stops at its first finished headline.
        their_choices = [
            {"beam_size": count, "patience": finished / count}
            for count in beams
            for finished in sorted({1, count})
        ]
        shared = {
            "max_decoding_length": config.max_new_tokens,
            "no_repeat_ngram_size": config.no_repeat_ngram_size,
        }
        chosen = [
            cheapest("semsum", partial(decoded, summarizer, **PLAIN), our_choices),
            cheapest("CTranslate2", partial(peer.summarize, **shared), their_choices),
            cheapest(
                "CTranslate2 with use_vmap", partial(peer.summarize, **shared, use_vmap=True), their_choices
            ),
        ]
        for is_batched in (True, False):
            sides = {
                "semsum": [ours(summarizer, **PLAIN, **chosen[0])],
                "CTranslate2": peer.setups(is_batched, **shared, **chosen[1]),
                "CTranslate2 with use_vmap": peer.setups(is_batched, **shared, **chosen[2], use_vmap=True),
                "semsum without its shortlist": [ours(full, **PLAIN, **chosen[0])],
            }
            self.race("The same trained Transformer", "gigaword", sides, 1 if is_batched else 0.3, is_batched)

    def paper(self) -> None:
        words = self.column("gigaword", "train", None)
        size = self.arguments.paper_vocabulary
        vocabulary = count_words([*words, " ".join(f"word{index}" for index in range(size))], size)
        tokenizer = SemSumTokenizer(tokenizer_object=vocabulary, **SPECIAL_TOKENS)
        # BART's layers are Marian's, and CTranslate2 converts them without changing the vocabulary.
        paper = SemSumConfig().backbone_config.to_dict()
        sizes = {
            key: paper[key] for key in paper if key.endswith(("_layers", "_heads", "_dim", "_id", "d_model"))
        }
        backbone = sizes | {"model_type": "bart", "activation_function": "relu", "vocab_size": size}
        torch.manual_seed(0)
        config = SemSumConfig(backbone_config=backbone, graph_encoder="none", use_copy=False)
        model = SemSumForConditionalGeneration(config).eval()
        rows = [tokenizer(text, text_target=text[:50]) for text in words[:16]]
        shortlist = list(range(min(PAPER_SHORTLIST, size)))
        Calibration(shortlist, measure_ranges(model, tokenizer, rows)).store(model)
        summarizer = SummarizationPipeline(model=model, tokenizer=tokenizer, device="cpu")
        peer, full = Peer.of_backbone(summarizer, self.folder / "paper"), without_shortlist(summarizer)
        our_options = PLAIN | {"num_beams": 5, "min_new_tokens": PAPER_STEPS, "max_new_tokens": PAPER_STEPS}
        theirs = {"beam_size": 5, "min_decoding_length": PAPER_STEPS, "max_decoding_length": PAPER_STEPS}
        for is_batched in (True, False):
            sides = {
                "semsum": [ours(summarizer, **our_options)],
                "CTranslate2": peer.setups(is_batched, **theirs),
                "CTranslate2 with use_vmap": peer.setups(is_batched, **theirs, use_vmap=True),
                "semsum without its shortlist": [ours(full, **our_options)],
            }
            self.race("The paper's size", "gigaword", sides, 0.256 if is_batched else 0.05, is_batched)

    def default(self) -> None:
        summarizer = load_summarizer(device="cpu")
        peer = Peer(FLAN, self.folder / "flan", FLAN_PROMPT.__add__)
        config = summarizer.model.generation_config
        theirs = {"beam_size": config.num_beams, "max_decoding_length": config.max_new_tokens}
        for corpus, is_batched in [("ag-bbc", True), ("gigaword", True), ("ag-bbc", False)]:
            sides = {
                "semsum-gigaword": [ours(summarizer)],
                "flan-t5-small on CTranslate2": peer.setups(is_batched, **theirs),
                "semsum-gigaword without guards": [ours(summarizer, guards=False)],
            }
            self.race("The default", corpus, sides, 0.512 if is_batched else 0.08, is_batched)

    def t5(self) -> None:
        """Without a graph or a copy head, which would need training, it writes flan-t5-small's headlines."""
        model = SemSumForConditionalGeneration.from_backbone(
            FLAN, graph_encoder="none", use_copy=False
        ).eval()
        tokenizer = SemSumTokenizer.from_tokenizer(AutoTokenizer.from_pretrained(FLAN))
        options = PLAIN | {"prompt": FLAN_PROMPT, "num_beams": 4, "max_new_tokens": 32}
        summarizer = SummarizationPipeline(model=model, tokenizer=tokenizer, device="cpu", **options)
        peer = Peer(FLAN, self.folder / "t5", FLAN_PROMPT.__add__)
        for is_batched in (True, False):
            sides = {
                "SemSUM on flan-t5-small": [ours(summarizer)],
                "on the library's loop": [ours(summarizer, exact=True, logits_processor=[])],
                "CTranslate2": peer.setups(is_batched, beam_size=4, max_decoding_length=32),
            }
            self.race("A T5 backbone", "ag-bbc", sides, 0.064 if is_batched else 0.012, is_batched)

    def stock(self) -> None:
        for name in ("semsum-gigaword", "acabs-gigaword"):
            summarizer = load_summarizer(name, device="cpu")
            for is_batched in (True, False):
                # Any logits processor, even none, is a matter for the library's loop.
                sides = {
                    "the pipeline": [ours(summarizer)],
                    "with exact=True": [ours(summarizer, exact=True)],
                    "on the library's loop": [ours(summarizer, exact=True, logits_processor=[])],
                }
                self.race(name, "ag-bbc", sides, 0.128 if is_batched else 0.024, is_batched)
                sides = {
                    "generate()": [partial(generated, summarizer, type(summarizer.model).generate)],
                    "the library's generate()": [partial(generated, summarizer, GenerationMixin.generate)],
                }
                self.race(name, "ag-bbc", sides, 0.032 if is_batched else 0.016, is_batched)


def generated(summarizer: SummarizationPipeline, generate: Callable[..., Any], texts: list[str]) -> list[str]:
    inputs = summarizer.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
    return summarizer.tokenizer.batch_decode(generate(summarizer.model, **inputs), skip_special_tokens=True)


def main() -> None:
    races = ["transformer", "paper", "default", "t5", "stock"]
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=races, default=races)
    add("--data", type=Path, default=os.environ.get("SEMSUM_DATA"), help="default: $SEMSUM_DATA")
    add("--transformer", default="runs/benchmark-transformer", help="from train_benchmark_transformer.py")
    add("--rows", type=int, default=1000, help="timed in the quickest race; slower ones take a share")
    add("--quality-rows", type=int, help="validation rows that judge the options (default: all)")
    add("--paper-vocabulary", type=int, default=50000)
    add("--repeats", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set SEMSUM_DATA, or pass --data")
    logging.disable_progress_bar()
    torch.set_num_threads(CORES)
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            getattr(Bench(arguments, Path(folder)), name)()


if __name__ == "__main__":
    main()
