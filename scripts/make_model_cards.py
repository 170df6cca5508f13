"""Measures the bundled checkpoints and writes their cards in model_cards/. Needs SEMSUM_DATA."""

import argparse
import io
import json
import os
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Any

from semsum import checkpoint
from semsum.cli.main import main as run_command
from semsum.hub.bundled import MEASURED_FILE, written_facts
from semsum.hub.cards import make_card
from semsum.hub.results import Result
from semsum.inference import load_summarizer
from semsum.tokenization.dm_parser import DMParser
from semsum.tokenization.graph_formats import read_graphs
from semsum.trainers.parser import labelled_f1

CARDS = Path(__file__).resolve().parents[1] / "model_cards"
PARSER = "dm-parser"


def score_summarizer(name: str, test_set: str, protocol: str, data: Path) -> Result:
    command = ["evaluate", f"{data / test_set}.jsonl.gz", "--model", name, "--protocol", protocol]
    with redirect_stdout(io.StringIO()) as output:
        if status := run_command([*command, "--metrics", "rouge", "--json"]):
            raise SystemExit(status)
    [system] = json.loads(output.getvalue())["systems"]
    return Result.from_system(test_set, system)


def score_parser(parser: DMParser, test_set: str, data: Path) -> Result:
    gold = [graph for graph in read_graphs(f"{data / test_set}.sdp.gz") if graph.words]
    f1 = labelled_f1(parser.parse_words([graph.words for graph in gold]), gold)
    return Result(test_set, {"f1": round(f1, 2)}, {"f1": f"labelled|tops:yes|words:gold|rows:{len(gold)}"})


def measure(name: str, data: Path) -> dict[str, Any]:
    """The output of the card's example, and the scores."""
    facts = written_facts()[name]
    if name == PARSER:
        parser = DMParser(checkpoint(name))
        [graph] = parser.parse([facts["document"]])
        output = str([(graph.words[head], label, graph.words[tail]) for head, label, tail in graph.edges])
        results = [score_parser(parser, test_set, data) for test_set in facts["test_sets"]]
    else:
        output = load_summarizer(name)(facts["document"])[0]["summary_text"]
        test_sets = facts["test_sets"].items()
        results = [score_summarizer(name, test_set, protocol, data) for test_set, protocol in test_sets]
    return {"output": output, "results": list(map(asdict, results))}


def record_terms(name: str) -> None:
    path = Path(checkpoint(name), "config.json")
    config = json.loads(path.read_bytes()) | {"research_only": {name: written_facts()[name]["research_only"]}}
    write_json(path, dict(sorted(config.items())))


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def main() -> None:
    names = list(written_facts())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, default=os.environ.get("SEMSUM_DATA"), help="default: $SEMSUM_DATA"
    )
    parser.add_argument(
        "--measure", nargs="*", choices=names, default=names, help="only these; the others keep their figures"
    )
    arguments = parser.parse_args()
    if arguments.measure and arguments.data is None:
        parser.error("set SEMSUM_DATA, or pass --data.")

    for name in arguments.measure:
        measured = {name: measure(name, arguments.data)}
        write_json(MEASURED_FILE, json.loads(MEASURED_FILE.read_bytes()) | measured)
    for name in names:
        record_terms(name)
    for name in names:
        (CARDS / f"{name}.md").write_bytes(make_card(Path(checkpoint(name))).encode())


if __name__ == "__main__":
    main()
