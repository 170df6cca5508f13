"""Runs the Perl script ROUGE-1.5.5, for the parity tests and the benchmark."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

_ROW = re.compile(r"ROUGE-([12LW])\S* Eval (\d+)\.\S+ R:(\S+) P:(\S+) F:(\S+)")


def prepare(
    install: Path, work: Path, predictions: Sequence[str], references: Sequence[Sequence[str]], options: str
) -> list[str]:
    """Writes the script's input files in `work`, and returns the command to run there."""
    lines = []
    for row, (prediction, texts) in enumerate(zip(predictions, references, strict=True)):
        names = [f"{row}.{index}" for index in range(1 + len(texts))]
        for name, text in zip(names, [prediction, *texts], strict=True):
            (work / name).write_bytes(text.encode() + b"\n")
        lines.append(" ".join(names) + "\n")
    (work / "files").write_text("".join(lines))
    script, data = install.resolve() / "ROUGE-1.5.5.pl", install.resolve() / "data"
    return ["perl", str(script), "-e", str(data), *options.split(), "-d", "-z", "SPL", "files"]


def run(command: list[str], work: Path) -> list[dict[str, tuple[float, ...]]]:
    """For each row, the recall, precision and F1 of `rouge1`, `rouge2`, `rougeL` and `rougeW`."""
    output = subprocess.run(command, cwd=work, capture_output=True, check=True, text=True).stdout
    rows: dict[int, dict[str, tuple[float, ...]]] = {}
    for kind, row, *values in _ROW.findall(output):
        rows.setdefault(int(row), {})[f"rouge{kind}"] = tuple(map(float, values))
    return [rows[row] for row in sorted(rows)]
