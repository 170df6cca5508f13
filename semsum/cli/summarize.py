"""Write a headline for each line of a text file, or each row of a table."""

import argparse
import os
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from ..data import FORMATS, Table, format_of, read_documents, write_table
from .arguments import positive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    given = parser.add_mutually_exclusive_group()
    given.add_argument("file", nargs="?", metavar="FILE", help="may be gzipped (default: standard input)")
    given.add_argument("--text", action="append", help="a sentence or an article; may be repeated")
    add("--model", help="a bundled name, a folder or a Hub id (default: semsum-gigaword)")
    add("--output", "-o", metavar="FILE", help="its extension gives its format (default: standard output)")
    add("--format", choices=FORMATS, help="the input's format (default: by its extension, else text)")
    add("--document-column", metavar="NAME", help="the column to summarize, if that is not clear")
    add("--output-column", metavar="NAME", default="summary_text", help="default: summary_text")
    add("--max-words", type=positive, metavar="N", help="a complete headline of at most N words")
    add("--max-chars", type=positive, metavar="N", help="a complete headline of at most N characters")
    add("--candidates", type=positive, metavar="N", help="up to N distinct headlines, each with its score")
    switch = partial(add, action=argparse.BooleanOptionalAction)
    switch("--guards", help="turn down unfaithful or broken headlines (default: on for semsum's models)")
    switch("--lead", help="read only a document's first sentence (default: on for semsum's models)")
    add("--prompt", help="text to put before each document, for models that take instructions")
    add("--num-beams", type=positive, metavar="N", help="default: the model's")
    add("--exact", action="store_true", help="run the model in float32, without shortcuts (slower)")
    add("--batch-size", type=positive, metavar="N", default=32, help="default: 32")
    add("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")


def run(arguments: argparse.Namespace) -> None:
    from ..inference.loading import locate_model

    path = arguments.file or "-"
    locate_model(arguments.model)
    format_of(arguments.output or "-")
    _refuse_to_overwrite(path, arguments.output)
    if arguments.text is None:
        table, rows = read_documents(path, arguments.document_column, arguments.format)
    else:
        table = Table("--text", "text", ["document"], iter(()))
        rows = (({"document": text}, text) for text in arguments.text)
    added = _added_columns(arguments.output_column, arguments.candidates)
    if taken := set(added) & set(table.columns):
        raise ValueError(f'{table.name}: there is already a column "{min(taken)}". Pass --output-column.')
    results = _summarized(arguments, rows, added, is_pipe=arguments.text is None and not Path(path).is_file())
    if int(os.environ.get("RANK", 0)) == 0:
        write_table(arguments.output, table, added, results)
    else:
        deque(results, maxlen=0)


def _summarized(
    arguments: argparse.Namespace, rows: Iterator[tuple[dict[str, Any], str]], added: list[str], is_pipe: bool
) -> Iterator[dict[str, Any]]:
    from tqdm import tqdm

    from ..inference.streaming import arrived_windows, full_windows, share_out

    processes = int(os.environ.get("WORLD_SIZE", 1))
    if processes > 1 and is_pipe:
        raise ValueError("several processes cannot share a pipe. Name a file.")
    summarizer = _load(arguments, processes)

    def cells(documents: list[str]) -> list[list[Any]]:
        found = summarizer.headlines(documents, arguments.batch_size)
        return [
            [cell for each in headlines for cell in (each.text, _rounded(each.score))] for headlines in found
        ]

    from ..inference.pipeline import SORTED_BATCHES

    size = arguments.batch_size * SORTED_BATCHES * processes
    # A bar would break up headlines that go to the same terminal.
    is_quiet = int(os.environ.get("RANK", 0)) > 0 or (not arguments.output and os.isatty(1))
    with tqdm(unit=" rows", delay=1, disable=is_quiet or None) as progress:
        for window in (arrived_windows if is_pipe else full_windows)(rows, size):
            documents = [document for _, document in window]
            results = share_out(cells, documents) if processes > 1 else cells(documents)
            for (row, _), result in zip(window, results, strict=True):
                yield row | dict(zip(added, result + ["", None] * len(added), strict=False))
            progress.update(len(window))


def _load(arguments: argparse.Namespace, processes: int) -> Any:
    from ..inference import load_summarizer

    device = arguments.device
    if processes > 1:
        import torch
        from accelerate import Accelerator

        device = Accelerator(cpu=device == "cpu" or not torch.accelerator.is_available()).device
    settings = {
        name: vars(arguments)[name]
        for name in ("max_words", "max_chars", "guards", "lead", "num_beams", "exact")
    }
    if arguments.candidates:
        settings |= {"num_return_sequences": arguments.candidates, "return_scores": True}
    settings = {name: value for name, value in settings.items() if value is not None}
    return load_summarizer(arguments.model, arguments.prompt, device=device, **settings)


def _added_columns(name: str, candidates: int | None) -> list[str]:
    if not candidates:
        return [name]
    names = [name, *(f"{name}_{rank}" for rank in range(2, candidates + 1))]
    return [column for each in names for column in (each, f"{each}_score")]


def _refuse_to_overwrite(path: str, output: str | None) -> None:
    if (
        output
        and Path(output).is_file()
        and os.path.samestat(os.stat(0 if path == "-" else path), os.stat(output))
    ):
        raise ValueError(f"{output}: this is the input. Give --output another name.")


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 3)
