"""Compares the pipeline's int8 headlines and graphs with the exact ones, on validation rows."""

import argparse
import os
from itertools import islice
from pathlib import Path
from typing import Any

from semsum import checkpoint
from semsum.data import read_examples
from semsum.evaluation import PROTOCOLS, mean_scores
from semsum.inference import load_summarizer
from semsum.inference.parsing import Int8Parser
from semsum.tokenization.dm_parser import DMParser
from semsum.tokenization.graph_formats import read_graphs
from semsum.trainers.parser import labelled_f1

CORPORA = {"gigaword": "gigaword", "ag-bbc": "default"}  # and their protocols


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("SEMSUM_DATA"), help="default: $SEMSUM_DATA"
    )
    parser.add_argument("--models", nargs="+", default=["semsum-gigaword", "acabs-gigaword"])
    parser.add_argument("--rows", type=int, help="only the first so many of each corpus")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set SEMSUM_DATA, or pass --data")

    print(
        "| Model | Corpus | ROUGE-1, exact → int8 | Unsupported, % | Same headline | Changed by its batch |"
    )
    print("|---|---|--:|--:|--:|--:|")
    for name in arguments.models:
        summarizer = load_summarizer(name, device="cpu")
        for corpus, protocol in CORPORA.items():
            rows = list(
                islice(read_examples(arguments.data / corpus / "validation.jsonl.gz"), arguments.rows)
            )
            documents, references = ([row[key] for row in rows] for key in ("document", "summary"))
            options: dict[str, Any] = dict(PROTOCOLS[protocol].generation)
            ways: list[dict[str, Any]] = [{"exact": True}, {}, {"batch_size": 1}]
            exact, quick, regrouped = (
                [each["summary_text"] for each in summarizer(documents, **options, **way)] for way in ways
            )
            scores = [
                mean_scores(texts, references, documents, protocol=protocol) for texts in (exact, quick)
            ]
            rouge, unsupported = (
                " → ".join(f"{each[key]:.2f}" for each in scores) for key in ("rouge1", "unsupported")
            )
            same, changed = sum(map(str.__eq__, exact, quick)), sum(map(str.__ne__, quick, regrouped))
            cells = [
                f"`{name}`",
                corpus,
                rouge,
                unsupported,
                f"{same / len(rows):.0%}",
                f"{changed} of {len(rows):,}",
            ]
            print("|", " | ".join(cells), "|", flush=True)

    gold = list(islice(read_graphs(arguments.data / "dm" / "validation.sdp.gz"), arguments.rows))
    exact_parser, sentences = DMParser(checkpoint("dm-parser")), [graph.words for graph in gold]
    f1 = (labelled_f1(each.parse_words(sentences), gold) for each in (exact_parser, Int8Parser(exact_parser)))
    print("\nThe parser's labelled F1, exact → int8:", " → ".join(f"{each:.2f}" for each in f1))


if __name__ == "__main__":
    main()
