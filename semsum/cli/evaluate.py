"""Score headlines against references."""

import argparse
import json
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .arguments import positive

if TYPE_CHECKING:
    from ..evaluation import Metric, System

_MODEL_METRICS = ("bertscore", "moverscore", "entailment")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a table of documents and summaries")
    parser.add_argument("--document-column", metavar="NAME")
    parser.add_argument("--summary-column", metavar="NAME")
    parser.add_argument(
        "--references", nargs="+", metavar="FILE", help="one reference a line; DATA then needs only documents"
    )
    parser.add_argument(
        "--protocol", default="default", metavar="NAME", help="default, gigaword, duc2004, msr-atc or lcsts"
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print every score as JSON")
    output.add_argument("--markdown", action="store_true", help="print Markdown tables")
    _add_system_arguments(parser)
    _add_metric_arguments(parser)


def _add_system_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("systems", "Name one or more. Later ones are tested against the first.")
    for kind, metavar, help in [
        ("predictions", "FILE", "one headline a line, or a table from `semsum summarize`"),
        ("model", "MODEL", "a bundled name, a folder or a Hub id of any seq2seq model"),
        ("baseline", "NAME", "lead-N (the first N tokens) or prefix-N (the first N bytes)"),
    ]:
        group.add_argument(
            f"--{kind}",
            dest="systems",
            action="extend",
            nargs="+",
            type=lambda name, kind=kind: (kind, name),  # type: ignore[misc]
            metavar=metavar,
            help=help,
        )
    group.add_argument("--prompt", action="append", help="for all the models, or once for each of them")
    group.add_argument(
        "--generation", nargs="+", type=_setting, default=[], metavar="KEY=VALUE", help="such as num_beams=4"
    )
    group.add_argument("--save-predictions", type=Path, metavar="FOLDER", help="keep the models' headlines")
    group.add_argument("--exact", action="store_true", help="not in int8; another --dtype implies it")
    group.add_argument("--dtype", default="float32", choices=["float32", "bfloat16", "float16"])
    group.add_argument("--device", help="cpu, cuda...; default: the accelerator, if there is one")
    group.add_argument("--batch-size", type=positive, default=32, metavar="N")


def _add_metric_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("metrics")
    group.add_argument(
        "--metrics",
        nargs="+",
        metavar="NAME",
        help=f"default: rouge defects novelty unsupported; also {' '.join(_MODEL_METRICS)}",
    )
    group.add_argument("--measure", choices=["f1", "recall", "precision"], help="default: the protocol's")
    limit = group.add_mutually_exclusive_group()
    limit.add_argument("--max-bytes", type=positive, metavar="N", help="ROUGE reads only the first N bytes")
    limit.add_argument("--max-words", type=positive, metavar="N", help="ROUGE reads only the first N words")
    group.add_argument("--no-stem", action="store_true", help="ROUGE compares words as they are")
    for name in _MODEL_METRICS:
        group.add_argument(f"--{name}-model", metavar="MODEL", help=f"adds {name}, with this model")
    group.add_argument("--bertscore-layer", type=int, metavar="N")
    group.add_argument("--resamples", type=positive, default=1000, metavar="N", help="default: 1000")
    group.add_argument("--seed", type=int, default=0, help="for resampling; default: 0")


def run(arguments: argparse.Namespace) -> None:
    from ..evaluation import compare, to_json, to_markdown, to_text

    if not arguments.systems:
        raise ValueError("nothing to score. Pass --predictions FILE, --model MODEL or --baseline NAME.")
    if arguments.seed < 0:
        raise ValueError(f"--seed must be 0 or more, not {arguments.seed}.")
    metrics = _metrics(arguments)
    documents, references = _read_data(arguments)
    systems = _systems(arguments, documents)
    with warnings.catch_warnings(record=True) as caught:
        report = compare(
            systems,
            references,
            documents,
            protocol=arguments.protocol,
            metrics=metrics,
            resamples=arguments.resamples,
            seed=arguments.seed,
        )
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        print(f"semsum evaluate: warning: {message}", file=sys.stderr)
    print((to_json if arguments.json else to_markdown if arguments.markdown else to_text)(report))


def _read_data(arguments: argparse.Namespace) -> tuple[list[str], list[Any]]:
    from ..data import read_documents, read_examples, read_lines

    references: list[Any]
    if arguments.references:
        documents = [document for _, document in read_documents(arguments.data, arguments.document_column)[1]]
        files = [
            _one_a_row(path, list(read_lines(path)), "references", arguments.data, len(documents))
            for path in arguments.references
        ]
        references = list(zip(*files, strict=True))
    else:
        examples = list(read_examples(arguments.data, arguments.document_column, arguments.summary_column))
        documents, references = ([row[key] for row in examples] for key in ("document", "summary"))
    if not documents:
        raise ValueError(f"{arguments.data}: there are no rows to score.")
    return documents, references


def _metrics(arguments: argparse.Namespace) -> list["Metric"]:
    from ..evaluation.registry import DEFAULT_METRICS, get_metric

    rouge = {"measure": arguments.measure, "stem": False if arguments.no_stem else None}
    running = {"dtype": arguments.dtype, "device": arguments.device, "batch_size": arguments.batch_size}
    settings = {name: {"model": getattr(arguments, f"{name}_model")} for name in _MODEL_METRICS}
    settings["bertscore"]["layer"] = arguments.bertscore_layer
    configured = [name for name in _MODEL_METRICS if _given(settings[name])]
    settings = {name: _given(own) | running for name, own in settings.items()} | {"rouge": _given(rouge)}
    if arguments.max_bytes or arguments.max_words:  # either replaces the protocol's limit
        settings["rouge"] |= {"max_bytes": arguments.max_bytes, "max_words": arguments.max_words}
    names = dict.fromkeys([*(arguments.metrics or DEFAULT_METRICS), *configured])
    return [get_metric(name, arguments.protocol, **settings.get(name, {})) for name in names]


def _systems(arguments: argparse.Namespace, documents: list[str]) -> list["System"]:
    """In the order given. Files are checked first, because models are slow."""
    from ..evaluation import from_baseline, from_file, from_model

    systems = {}
    for kind, name in arguments.systems:
        if kind == "baseline":
            systems[kind, name] = from_baseline(name, documents)
        elif kind == "predictions":
            system = from_file(name)
            lines = _one_a_row(name, system.predictions, "predictions", arguments.data, len(documents))
            systems[kind, name] = system._replace(predictions=lines)

    models = [name for kind, name in arguments.systems if kind == "model"]
    for model, prompt in zip(models, _prompts(arguments.prompt, models), strict=True):
        if models.count(model) > 1:
            raise ValueError(f"{model} is named twice. Save one run's predictions, and compare with those.")
        systems["model", model] = system = from_model(
            model,
            documents,
            protocol=arguments.protocol,
            prompt=prompt,
            generation=dict(arguments.generation) | ({"exact": True} if arguments.exact else {}),
            dtype=arguments.dtype,
            device=arguments.device,
            batch_size=arguments.batch_size,
        )
        if arguments.save_predictions:
            _save(system, arguments.save_predictions)
    return [systems[key] for key in arguments.systems]


def _prompts(prompts: list[str] | None, models: list[str]) -> list[str | None]:
    if prompts and not (models and len(prompts) in (1, len(models))):
        raise ValueError(
            f'{len(prompts)} --prompt for {len(models)} --model. Give one, or one each ("" for none).'
        )
    return [(prompts[index % len(prompts)] or None) if prompts else None for index in range(len(models))]


def _save(system: "System", folder: Path) -> None:
    from ..data import atomic_output

    folder.mkdir(parents=True, exist_ok=True)
    with atomic_output(folder / f"{system.name.strip('./').replace('/', '--')}.txt") as file:
        file.writelines(f"{prediction}\n" for prediction in system.predictions)


def _one_a_row(path: str, lines: Sequence[str], what: str, data: str, rows: int) -> Sequence[str]:
    """A blank line is a row's text, unless it comes after the last row."""
    if len(lines) < rows or any(line.strip() for line in lines[rows:]):
        raise ValueError(f"{path} has {len(lines):,} {what}, but {data} has {rows:,} rows.")
    return lines[:rows]


def _given(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if value is not None}


def _setting(text: str) -> tuple[str, object]:
    key, _, value = text.partition("=")
    try:
        return key, json.loads(value.lower())
    except ValueError:
        raise argparse.ArgumentTypeError(f'"{text}" is not KEY=VALUE with a number, true or false') from None
