"""Times each command on a small and a large input, start-up included, then preparing data and rollouts."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Any

from benchmark_streaming import measure

from semsum.data import read_examples


def time_commands(examples: list[dict[str, Any]], folder: Path, repeats: int) -> None:
    def row(name: str, *arguments: Any, before: Callable[[], Any] = lambda: None) -> None:
        runs = []
        for _ in range(repeats):
            before()
            runs.append(measure("-m", "semsum", *map(str, arguments), output=subprocess.DEVNULL))
        seconds, megabytes = map(statistics.median, zip(*runs, strict=True))
        print(f"| {name} | {seconds:.2f} | {megabytes:.0f} |", flush=True)

    def forget_graphs() -> None:
        os.environ["HF_ASSETS_CACHE"] = tempfile.mkdtemp(dir=folder)

    print("| Command | Seconds | Peak memory, MB |\n|---|--:|--:|")
    row("`--help`", "--help")
    first = examples[0]["document"]
    row("`summarize`, 1 row, the first time", "summarize", "--text", first, before=forget_graphs)
    row("`summarize`, 1 row", "summarize", "--text", first)
    row("`explain`, 1 row", "explain", first)
    for rows in (examples[:10], examples):
        lines, table = folder / "in.txt", folder / "in.jsonl"
        lines.write_text("".join(f"{each['document']}\n" for each in rows), encoding="utf-8")
        table.write_text("".join(f"{json.dumps(each)}\n" for each in rows), encoding="utf-8")
        size = f"{len(rows):,} rows"
        row(f"`summarize`, {size}", "summarize", lines)
        row(f"`parse`, {size}", "parse", lines)
        row(f"`evaluate --predictions`, {size}", "evaluate", table, "--predictions", lines)
        row(f"`evaluate --model`, {size}", "evaluate", table, "--model", "semsum-gigaword")


def time_training(path: Path, examples: list[dict[str, Any]], folder: Path) -> None:
    import torch

    from semsum.inference import load_summarizer
    from semsum.trainers import rollouts
    from semsum.trainers.preparation import Preparation
    from semsum.trainers.sources import Source

    def row(name: str, count: int, work: Callable[..., Any], *arguments: Any) -> None:
        start = time.perf_counter()
        work(*arguments)
        print(f"| {name}, {count:,} rows | {count / (time.perf_counter() - start):.0f} |", flush=True)

    print("\n| Work | Rows a second |\n|---|--:|")
    for name in ("semsum-gigaword", "acabs-gigaword"):
        summarizer = load_summarizer(name, device="cpu")
        for count in (10, len(examples)):
            preparation = Preparation(summarizer.tokenizer, 96, 32, tempfile.mkdtemp(dir=folder))
            row(
                f"Preparing data for `{name}`",
                count,
                preparation.prepare,
                [Source(str(path), max_rows=count)],
                True,
            )
        for rows in (examples[:4], examples[:256]):
            batch = summarizer.tokenizer(
                [each["document"] for each in rows], padding=True, return_tensors="pt"
            )
            with torch.no_grad():
                source = rollouts.encode(summarizer.model, batch)
            draws = 1 - torch.rand(len(rows), 32, generator=torch.Generator().manual_seed(0))
            row(
                f"Rollouts of `{name}`",
                len(rows),
                rollouts.write_summaries,
                summarizer.model,
                source,
                32,
                draws,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("SEMSUM_DATA"), help="default: $SEMSUM_DATA"
    )
    parser.add_argument("--rows", type=int, default=2000, help="in the large input")
    parser.add_argument("--repeats", type=int, default=3, help="the median counts")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set SEMSUM_DATA, or pass --data")
    path = arguments.data / "ag-bbc" / "test.jsonl.gz"
    examples = list(islice(read_examples(path), arguments.rows))
    with tempfile.TemporaryDirectory() as folder:
        # Commands go first: a child's peak memory starts at its parent's.
        time_commands(examples, Path(folder), arguments.repeats)
        time_training(path, examples, Path(folder))


if __name__ == "__main__":
    main()
