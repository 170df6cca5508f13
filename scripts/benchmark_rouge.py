"""Times ROUGE against the Perl script and `rouge_score`, and prints Markdown tables.

Needs SEMSUM_DATA, and SEMSUM_PERL_ROUGE from .ci/install-perl-rouge. Exits with 1 if a target is missed.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import perl_rouge
from rouge_score.rouge_scorer import RougeScorer

from semsum.data import read_examples, read_lines
from semsum.evaluation import PROTOCOLS, rouge, score, stemmer

SIZES = (2_000, 20_000, 200_000)


def best_time(job: Callable[[], object], runs: int) -> float:
    """Every run starts with semsum's caches empty, so it pays for loading WordNet and for stemming."""
    times = []
    for _ in range(runs):
        for cached in (stemmer.stem, stemmer._irregular_forms, rouge._ratios):
            cached.cache_clear()
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def with_intervals(predictions: list[str], references: list[str]) -> None:
    score(predictions, references, protocol="gigaword", metrics=["rouge"])


def with_rouge_score(predictions: list[str], references: list[str]) -> None:
    scorer = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True)
    for prediction, reference in zip(predictions, references, strict=True):
        scorer.score(reference, prediction)


def compare_peers(predictions: list[str], references: list[str], perl: Path) -> list[bool]:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        command = perl_rouge.prepare(
            perl, work, predictions, [[text] for text in references], "-m -n 2 -w 1.2"
        )
        perl_time = best_time(partial(perl_rouge.run, command, work), runs=3)
    peer_time = best_time(partial(with_rouge_score, predictions, references), runs=7)
    rows_time = best_time(partial(PROTOCOLS["gigaword"].rouge, predictions, references), runs=7)
    intervals_time = best_time(partial(with_intervals, predictions, references), runs=7)
    print(f"| {len(predictions):,} pairs | Peer | semsum | Speed-up |\n|---|---:|---:|---:|")
    for job, theirs, ours in [
        ("ROUGE-1.5.5: ROUGE-1, 2, L, W and 1,000 resamples", perl_time, intervals_time),
        ("`rouge_score`: ROUGE-1, 2, L (semsum also W)", peer_time, rows_time),
    ]:
        print(f"| {job} | {theirs:.3f} s | {ours:.3f} s | {theirs / ours:.1f}x |")
    return [perl_time >= 10 * intervals_time, peer_time >= 5 * rows_time]


def measure_growth(examples: list[dict[str, str]]) -> bool:
    """Each prediction is a fresh stretch of a real document."""
    generator, each = random.Random(0), []
    print("\n| Pairs | With intervals | A pair |\n|---:|---:|---:|")
    for size in SIZES:
        chosen = generator.choices(examples, k=size)
        predictions = [" ".join(row["document"].split()[generator.randrange(6) :][:10]) for row in chosen]
        seconds = best_time(partial(with_intervals, predictions, [row["summary"] for row in chosen]), runs=2)
        each.append(seconds / size)
        print(f"| {size:,} | {seconds:.2f} s | {1e6 * each[-1]:.0f} µs |")
    return each[-1] <= 1.5 * each[-2]


def measure_command(data: Path, predictions: Path) -> bool:
    command = [sys.executable, "-m", "semsum", "evaluate", str(data), "--predictions", str(predictions)]
    seconds = best_time(partial(subprocess.run, command, capture_output=True, check=True), runs=3)
    print(
        f"\nThe whole `semsum evaluate` command on the test set, with its default metrics: {seconds:.2f} s."
    )
    return seconds < 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, variable in {"--data": "SEMSUM_DATA", "--perl": "SEMSUM_PERL_ROUGE"}.items():
        default = os.environ.get(variable)
        parser.add_argument(
            flag, type=Path, default=default, required=not default, help=f"default: ${variable}"
        )
    arguments = parser.parse_args()
    test_set = arguments.data / "gigaword" / "test.jsonl.gz"
    outputs = arguments.data / "system-outputs" / "gigaword.contextual-match.txt"
    references = [row["summary"] for row in read_examples(test_set)]

    targets = ["10 times Perl", "5 times rouge_score", "linear time", "the command in under a second"]
    met = [
        *compare_peers(list(read_lines(outputs)), references, arguments.perl),
        measure_growth(list(read_examples(arguments.data / "gigaword" / "train.jsonl.gz"))),
        measure_command(test_set, outputs),
    ]
    if not all(met):
        sys.exit(f"Missed: {', '.join(target for target, ok in zip(targets, met, strict=True) if not ok)}.")


if __name__ == "__main__":
    main()
