"""Upload a model to the Hub, with its tokenizer, parser, code and card."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="FOLDER", help="a summarizer's or a parser's, or a bundled name")
    parser.add_argument("repo_id", metavar="ORG/NAME", help="the repository; it is created if need be")
    parser.add_argument("--private", action="store_true", help="create it private; refuse a public one")
    parser.add_argument("--dry-run", action="store_true", help="check, and print the files and the card")
    parser.add_argument(
        "--results",
        action="extend",
        nargs="+",
        type=_named_file,
        default=[],
        metavar="NAME=FILE",
        help="scores for the card: a test set's name, and the output of `semsum evaluate --json` on it",
    )


def run(arguments: argparse.Namespace) -> None:
    from huggingface_hub.utils import validate_repo_id

    validate_repo_id(arguments.repo_id)

    from ..hub.cards import has_own_card, make_card, research_terms
    from ..hub.files import CARD, model_files
    from ..hub.publishing import checked_copy, local_folder, read_result
    from ..hub.repository import Repository

    folder = local_folder(arguments.model)
    results = [read_result(name, path, folder) for name, path in arguments.results]
    if results and has_own_card(folder):
        raise ValueError(f"{folder / CARD} is your own, and semsum adds no results to it.")
    with checked_copy(folder) as copy:
        if terms := research_terms(copy):
            print(f"For research only: this derives from {', '.join(terms)}.", file=sys.stderr)
        if arguments.dry_run:
            own = has_own_card(copy)
            card = (copy / CARD).read_text("utf-8") if own else make_card(copy, arguments.repo_id, results)
            for name in model_files(copy):
                print(f"{(copy / name).stat().st_size:>13,}  {name}")
            print(f"{len(card.encode()):>13,}  {CARD}\n\n{card}", end="")
        else:
            repository = Repository(arguments.repo_id, private=arguments.private or None)
            repository.upload(copy, results=results)
            print(f"{repository.api.endpoint}/{repository.id}")


def _named_file(text: str) -> tuple[str, Path]:
    name, _, path = text.partition("=")
    if not name or not path:
        raise argparse.ArgumentTypeError(f'"{text}" is not NAME=FILE, such as held-out=scores.json')
    return name, Path(path)
