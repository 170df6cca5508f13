"""Write a page that shows a sentence's graph, the attention over it, and what the headline copied."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="a sentence, or an article whose lead is explained")
    parser.add_argument("--output", "-o", metavar="FILE", help="the page (default: standard output)")
    parser.add_argument("--model", help="a bundled name, a folder or a Hub id (default: semsum-gigaword)")


def run(arguments: argparse.Namespace) -> None:
    from ..data import atomic_output
    from ..inference import load_summarizer

    with atomic_output(arguments.output) as file:
        summarizer = load_summarizer(arguments.model)

        from ..inference.explanation import explain
        from ..inference.page import render_page

        file.write(render_page(explain(summarizer, arguments.text)))
