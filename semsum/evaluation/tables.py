"""A report as a terminal table, Markdown or JSON."""

import json
import re

from .scoring import Report, Score

_LEVEL = 0.05


def to_text(report: Report) -> str:
    """A line for each score, and a column for each system."""
    names = [_printable(system.name) for system in report.systems]
    lines = [["", *names]] + [
        [column, *(_cell(scores[column]) for scores in report.scores.values())]
        for metric in report.metrics
        for column in metric.columns
    ]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["   ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
    return "\n".join([*table, "", _legend(report), *map(_printable, signatures(report))])


def to_markdown(report: Report) -> str:
    tables = [markdown_table(report, metric.columns) for metric in report.metrics]
    return "\n\n".join([*tables, escape_markdown(_legend(report)), markdown_signatures(report)])


def markdown_table(report: Report, columns: tuple[str, ...]) -> str:
    """A row for each system."""
    lines = [["System", *columns], ["---", *["---:"] * len(columns)]] + [
        [escape_markdown(name), *(_cell(scores[column], star=r"\*") for column in columns)]
        for name, scores in report.scores.items()
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def markdown_signatures(report: Report) -> str:
    """An indented block, which no text can close early."""
    return "\n".join(f"    {_printable(line)}" for line in signatures(report))


def to_json(report: Report) -> str:
    """With one system, its means are also at the top level."""
    systems = [
        {
            "name": system.name,
            "signature": system.signature,
            "scores": {
                name: {key: value for key, value in vars(score).items() if key != "rows"}
                for name, score in report.scores[system.name].items()
            },
        }
        for system in report.systems
    ]
    first, *others = report.scores.values()
    means = {} if others else {name: score.mean for name, score in first.items()}
    return json.dumps({**means, "signature": report.signature, "systems": systems}, indent=2)


def signatures(report: Report) -> list[str]:
    return [
        report.signature,
        *(metric.signature for metric in report.metrics if metric.settings()),
        *(f"{system.name}: {system.signature}" for system in report.systems if system.signature),
    ]


def _cell(score: Score, star: str = "*") -> str:
    differs = score.p_value is not None and score.p_value < _LEVEL
    return f"{score.mean:.2f} ({score.low:.1f}, {score.high:.1f}){star if differs else ''}"


def _legend(report: Report) -> str:
    legend = "Means, with 95% bootstrap intervals."
    if len(report.systems) > 1:
        legend += f" A * marks a difference from the first system (paired test, p < {_LEVEL})."
    return legend


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _printable(text))
