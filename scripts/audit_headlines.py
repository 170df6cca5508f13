"""Counts faults in the pipeline's headlines on cased news, and what the guards do and cost."""

import argparse
import os
import re
from collections import Counter
from itertools import islice
from pathlib import Path

from semsum.data import atomic_output, read_examples
from semsum.evaluation import mean_scores
from semsum.inference import SummarizationPipeline, load_summarizer
from semsum.inference.faithfulness import unsupported_names, unsupported_numbers

CORPORA = ("ag-bbc", "google-compression", "reuters-companies", "reuters-1987", "gigaword")
ORIGINS = ("mended", "runner-up", "steered", "extracted")


def faults(document: str, headline: str) -> dict[str, bool]:
    """The "plain" checks share no code with the guards, so they can catch the guards' mistakes."""
    words = re.findall(r"\w+", headline.lower())
    trigrams = list(zip(words, words[1:], words[2:], strict=False))
    digits = re.compile(r"\d+(?:[.,]\d+)*")
    capitalised = re.findall(r"(?<= )[A-Z]\w+", headline)
    return {
        "Number that the source lacks": bool(unsupported_numbers(document, headline)),
        "Digits that the source lacks (plain)": not set(digits.findall(headline))
        <= set(digits.findall(document)),
        "Name that the source lacks": bool(unsupported_names(document, headline)),
        "Capitalised word that the source lacks (plain)": any(
            not re.search(rf"\b{word}", document, re.I) for word in capitalised
        ),
        "Mask (plain)": any(mask not in document for mask in re.findall(r"#|UNK|<unk>|\ufffd", headline)),
        "Repeated trigram (plain)": len(set(trigrams)) < len(trigrams),
        "Empty (plain)": not words,
    }


def audit(
    summarizer: SummarizationPipeline, path: Path, rows: int | None, saved: Path | None
) -> dict[str, str]:
    examples = list(islice(read_examples(path), rows))
    documents = [example["document"] for example in examples]
    headlines = [found[0] for found in summarizer.headlines(documents)]
    guarded = [headline.text for headline in headlines]
    # Where the model's first choice stood, turning the guards off changes nothing.
    changed = [row for row, headline in enumerate(headlines) if headline.origin != "model"]
    unguarded = list(guarded)
    for row, result in zip(
        changed, summarizer([documents[row] for row in changed], guards=False), strict=True
    ):
        unguarded[row] = result["summary_text"]
    if saved:
        with atomic_output(saved / f"{path.parent.name}.tsv") as file:
            for document, headline, first in zip(documents, headlines, unguarded, strict=True):
                print(
                    document,
                    headline.text,
                    headline.origin,
                    first,
                    *headline.turned_down,
                    sep="\t",
                    file=file,
                )

    references = [example["summary"] for example in examples]
    off, on = (mean_scores(texts, references)["rouge1"] for texts in (unguarded, guarded))
    figures = {"Rows": f"{len(examples):,}", "ROUGE-1, guards off → on": f"{off:.2f} → {on:.2f}"}
    counts = [
        [faults(*pair) for pair in zip(documents, texts, strict=True)] for texts in (unguarded, guarded)
    ]
    for name in counts[0][0]:
        figures[name] = " → ".join(str(sum(row[name] for row in rows)) for rows in counts)
    origins = Counter(headline.origin for headline in headlines)
    fired = Counter(fault for headline in headlines for fault in headline.turned_down)
    figures |= {f"Printed: {origin}": str(origins[origin]) for origin in ORIGINS}
    return figures | {f"Guard fired: {fault}": str(count) for fault, count in fired.most_common()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("SEMSUM_DATA"), help="default: $SEMSUM_DATA"
    )
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--split", default="test")
    parser.add_argument("--rows", type=int, help="only the first so many of each corpus")
    parser.add_argument("--model")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="write the headlines here, for reading")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set SEMSUM_DATA, or pass --data")

    summarizer = load_summarizer(arguments.model)
    columns = {}
    for corpus in arguments.corpora:
        cased = arguments.data / corpus / f"{arguments.split}-cased.jsonl.gz"
        path = cased if cased.exists() else cased.with_name(f"{arguments.split}.jsonl.gz")
        columns[corpus] = audit(summarizer, path, arguments.rows, arguments.save)
    print("| |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for name in dict.fromkeys(name for figures in columns.values() for name in figures):
        print(f"| {name} |", " | ".join(figures.get(name, "0") for figures in columns.values()), "|")


if __name__ == "__main__":
    main()
