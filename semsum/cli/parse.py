"""Write each line's semantic dependency graph, in the SDP 2015 format."""

import argparse
import sys
from pathlib import Path

_WINDOW_LINES = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="default: standard input")
    parser.add_argument("--pretokenized", action="store_true", help="spaces alone divide the words")
    parser.add_argument("--model", default="dm-parser", help="a bundled name, a folder or a Hub id")
    parser.add_argument("--exact", action="store_true", help="parse in float32, rather than in int8")


def run(arguments: argparse.Namespace) -> None:
    from tqdm import tqdm

    from ..data import atomic_output, read_lines
    from ..inference.loading import locate_model
    from ..inference.parsing import Int8Parser
    from ..inference.streaming import arrived_windows, full_windows, thread_count
    from ..tokenization.dm_parser import DMParser, check_length
    from ..tokenization.graph_formats import SDP_HEADER, format_sdp
    from ..tokenization.words import word_spans

    def words(number: int, line: str) -> list[str]:
        found = [line[start:end] for start, end in word_spans(line, arguments.pretokenized)]
        check_length(len(found), f"line {number}")
        return found

    parser = DMParser.from_pretrained(locate_model(arguments.model))
    parser = parser if arguments.exact else Int8Parser(parser, thread_count())
    windows = full_windows if Path(arguments.file).is_file() else arrived_windows
    lines = tqdm(read_lines(arguments.file), unit=" lines", delay=1, disable=sys.stdout.isatty() or None)
    with atomic_output(None) as output:
        for window in windows(enumerate(lines, start=1), _WINDOW_LINES):
            graphs = parser.parse_words([words(number, line) for number, line in window])
            for (number, _), graph in zip(window, graphs, strict=True):
                output.write(SDP_HEADER * (number == 1) + format_sdp(graph, number))
            output.flush()
