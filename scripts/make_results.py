"""Writes docs/results.md: the bundled summarizers, baselines and published systems on every test set.

Predictions and model-based scores are cached in runs/results, keyed by the data, weights, settings
and code that they come from, so a second run computes only what changed. The peer's predictions are
keyed by its settings alone: remove the folder to redo them.
"""

import argparse
import hashlib
import json
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from semsum.checkpoints import bundled_names, checkpoint
from semsum.data import atomic_output, read_examples, read_lines
from semsum.evaluation import METRICS, PROTOCOLS, Metric, System, compare, from_baseline, from_model
from semsum.evaluation.metric import RowScores, as_list
from semsum.evaluation.tables import markdown_signatures, markdown_table

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "semsum"


class TestSet(NamedTuple):
    name: str
    file: str
    protocol: str
    baseline: str
    about: str
    with_models: bool = False  # the model-based metrics, which are slow
    english: bool = True


TEST_SETS = [
    TestSet(
        "gigaword",
        "gigaword/test",
        "gigaword",
        "lead-8",
        "The papers' benchmark: lower-cased and tokenized, with digits as `#`.",
        True,
    ),
    TestSet(
        "duc2004",
        "duc2004/test",
        "duc2004",
        "prefix-75",
        "Four references a row. ROUGE is recall on the first 75 bytes.",
        True,
    ),
    TestSet(
        "ag-bbc",
        "ag-bbc/test",
        "default",
        "lead-8",
        "Cased general news. It has no training split, so it is the out-of-domain check.",
        True,
    ),
    TestSet(
        "gigaword-cased",
        "gigaword/test-cased",
        "gigaword",
        "lead-8",
        "Gigaword's test stories with case and digits. Not comparable with `gigaword`.",
    ),
    TestSet(
        "reuters-companies",
        "reuters-companies/test",
        "default",
        "lead-8",
        "Cased business news, 2011 to 2018.",
    ),
    TestSet(
        "reuters-1987", "reuters-1987/test", "default", "lead-8", "Cased business news from Reuters-21578."
    ),
    TestSet(
        "google-compression",
        "google-compression/test",
        "default",
        "lead-8",
        "Sentences shortened by deleting words, not headlines.",
    ),
    TestSet(
        "google-compression-lower",
        "google-compression-lower/test",
        "default",
        "lead-8",
        "The same kind, lower-cased and masked.",
    ),
    TestSet(
        "lcsts",
        "lcsts/test",
        "lcsts",
        "prefix-60",
        "Chinese, scored by character. The bundled checkpoints are English and are left out.",
        english=False,
    ),
]
PUBLISHED = {
    "gigaword.contextual-match.txt": "Contextual Match (Zhou and Rush 2019)",
    "gigaword-cased.controlcopying-beam.txt": "Control over copying, beam (Song et al. 2020)",
    "gigaword-cased.controlcopying-sbwr.txt": "Control over copying, SBWR (Song et al. 2020)",
    "duc2004.seq3.txt": "SEQ3 (Baziotis et al. 2019)",
    "duc2004.naus.txt": "NAUS (Liu et al. 2022)",
}
SUMMARIZERS = [name for name in bundled_names() if "parser" not in name]
PEER = "google/flan-t5-small"
PEER_SETTINGS = {
    "prompt": "Briefly summarize this sentence: ",
    "generation": {"num_beams": 4, "max_new_tokens": 32},
}
SAMPLE_ROWS = 100

INTRODUCTION = f"""# Results

Made by this command, with the corpora in `SEMSUM_DATA`:

    python scripts/make_results.py

Each cell is a mean with its 95% bootstrap interval. A \\* marks a difference from the table's first row
(paired test, p < 0.05). [Evaluating](evaluating.md) defines the scores.

- Under the protocol `default`, the bundled checkpoints run as the pipeline ships, with its guards. Under the
  benchmarks' protocols they run unaided.
- Published systems are their authors' output files, scored here.
- **flan-t5 saw Gigaword's training set** in its instruction tuning. That holds for the peer,
  `{PEER}`, and for the backbone of `semsum-gigaword-base`.
- The default was trained on the training splits of `gigaword`, both Reuters sets and `google-compression`.
  So was the large model, less `reuters-1987`; only its keyword head saw compressions. The peer runs as it
  is published.
- BERTScore, MoverScore and entailment use {SAMPLE_ROWS} evenly spaced rows of the first three sets, so
  their intervals are wide.
- BERTScore uses the SemSUM paper's encoder.
  **MoverScore does not, and is not comparable with published figures.**
- "References" scores the first reference of each row as if it were a system's headline.
- A prefix baseline often ends in half a word, which counts as novel and as an unsupported name.
- MSR-ATC has not been run."""


class Cache:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    def get(self, inputs: object, files: Iterable[Path], compute: Callable[[], Any]) -> Any:
        digest = hashlib.sha256(json.dumps(inputs).encode())
        for file in sorted(filter(Path.is_file, files)):
            digest.update(file.read_bytes())
        path = self.folder / f"{digest.hexdigest()[:24]}.json"
        if not path.exists():
            with atomic_output(path) as output:
                json.dump(compute(), output)
        return json.loads(path.read_text())


def cached_metric(name: str, cache: Cache) -> Metric:
    code = [PACKAGE / "evaluation" / f"{module}.py" for module in (name, "pretrained")]

    class Cached(METRICS[name]):  # type: ignore[misc, valid-type]
        def score_rows(self, *rows: Any) -> RowScores:
            compute = super().score_rows
            scores = cache.get(
                [self.signature, rows], code, lambda: {k: v.tolist() for k, v in compute(*rows).items()}
            )
            return {column: np.array(values) for column, values in scores.items()}

    return Cached()


def systems_for(test_set: TestSet, documents: list[str], data: Path, cache: Cache) -> list[System]:
    def run(model: str, files: list[Path], **settings: Any) -> System:
        inputs = [model, settings, PROTOCOLS[test_set.protocol].generation, documents]
        return System(
            *cache.get(
                inputs, files, lambda: from_model(model, documents, protocol=test_set.protocol, **settings)
            )
        )

    systems = [from_baseline(test_set.baseline, documents)]
    if test_set.english:
        code = [
            file for part in ("inference", "modeling", "tokenization") for file in PACKAGE.glob(f"{part}/*.*")
        ]
        parser = list(PACKAGE.glob("checkpoints/dm-parser/*"))
        for name in SUMMARIZERS:
            systems.append(run(name, [*Path(checkpoint(name)).rglob("*"), *parser, *code]))
        systems.append(run(PEER, [], **PEER_SETTINGS))
    for file, name in PUBLISHED.items():
        if file.startswith(f"{test_set.name}."):
            systems.append(System(name, list(read_lines(data / "system-outputs" / file))))
    return systems


def section(test_set: TestSet, data: Path, cache: Cache, model_metrics: dict[str, Metric]) -> str:
    examples = list(read_examples(data / f"{test_set.file}.jsonl.gz"))
    documents = [example["document"] for example in examples]
    references = [as_list(example["summary"]) for example in examples]
    systems = systems_for(test_set, documents, data, cache)
    with_references = [*systems, System("References", [texts[0] for texts in references])]
    every_row = range(len(examples))
    parts, signatures = [f"## {test_set.name}", f"{len(examples):,} rows. {test_set.about}"], []

    def add_table(systems: list[System], metrics: list[Any], rows: range = every_row) -> None:
        report = compare(
            [system._replace(predictions=[system.predictions[row] for row in rows]) for system in systems],
            [references[row] for row in rows],
            [documents[row] for row in rows],
            protocol=test_set.protocol,
            metrics=metrics,
        )
        parts.append(
            markdown_table(report, tuple(name for metric in report.metrics for name in metric.columns))
        )
        signatures.extend(markdown_signatures(report).splitlines())

    add_table(systems, ["rouge"])
    add_table(with_references, ["defects"])
    add_table(with_references, ["novelty", "unsupported"] if test_set.english else ["novelty"])
    if test_set.with_models:
        sample = every_row[:: len(examples) // SAMPLE_ROWS][:SAMPLE_ROWS]
        parts.append(f"On {len(sample)} rows, one in every {sample.step}:")
        add_table(systems, list(model_metrics.values()), sample)
    return "\n\n".join([*parts, "\n".join(dict.fromkeys(signatures))])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("SEMSUM_DATA"), help="default: $SEMSUM_DATA"
    )
    parser.add_argument("--cache", type=Path, default=ROOT / "runs" / "results")
    parser.add_argument("--output", type=Path, default=ROOT / "docs" / "results.md")
    arguments = parser.parse_args()
    if arguments.data is None:
        parser.error("set SEMSUM_DATA, or pass --data.")

    cache = Cache(arguments.cache)
    model_metrics = {name: cached_metric(name, cache) for name in ("bertscore", "moverscore", "entailment")}
    sections = [INTRODUCTION]
    for test_set in TEST_SETS:
        print(test_set.name, file=sys.stderr)
        sections.append(section(test_set, arguments.data, cache, model_metrics))
    with atomic_output(arguments.output) as page:
        page.write("\n\n".join(sections) + "\n")


if __name__ == "__main__":
    main()
