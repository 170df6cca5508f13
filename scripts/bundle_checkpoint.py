"""Copies a trained model into the package: half-precision weights, with no code and no second parser."""

import argparse
import json
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file

import semsum
from semsum.tokenization.dm_parser import DMParser

CHECKPOINTS = Path(semsum.DEFAULT_MODEL).parent
PARSER = "dm-parser"
SETTINGS_FILES = ("config.json", "generation_config.json", "tokenizer_config.json")

# The code, and the truncation of a tokenizer's last call.
LEFT_OUT = {
    "config.json": ["auto_map"],
    "tokenizer_config.json": ["auto_map", "max_length", "stride", "truncation_side", "truncation_strategy"],
}


def bundle(run: Path, folder: Path) -> None:
    has_parser = (run / "parser").exists()
    if has_parser and not is_bundled(DMParser(run / "parser")):
        raise SystemExit(f"{run} was trained on another parser's graphs than the bundled one's.")
    folder.mkdir(exist_ok=True)
    weights = {name: tensor.half() for name, tensor in load_file(run / "model.safetensors").items()}
    save_file(weights, folder / "model.safetensors", metadata={"format": "pt"})
    vocabulary = json.loads((run / "tokenizer.json").read_bytes()) | {"padding": None, "truncation": None}
    write_json(folder / "tokenizer.json", vocabulary, indent=None)
    for name in SETTINGS_FILES:
        if (run / name).exists():
            settings = json.loads((run / name).read_bytes())
            for key in LEFT_OUT.get(name, ()):
                settings.pop(key, None)
            if has_parser and name == "tokenizer_config.json":
                settings["bundled_parser"] = PARSER
                settings.pop("has_parser", None)  # that would promise a parser in the folder
            write_json(folder / name, settings, indent=2)
    print(f"{folder.name}: {sum(file.stat().st_size for file in folder.iterdir()) / 1e6:.1f} MB")


def is_bundled(parser: DMParser) -> bool:
    """A run may have read the bundled parser before it was rounded to half precision."""
    ours, theirs = (one.model.half().state_dict() for one in (parser, DMParser(semsum.checkpoint(PARSER))))
    return ours.keys() == theirs.keys() and all(ours[name].equal(theirs[name]) for name in ours)


def write_json(path: Path, value: Any, indent: int | None) -> None:
    path.write_text(json.dumps(value, indent=indent, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a recipe's output_dir")
    parser.add_argument("--name", help="the bundled name; the folder's own by default")
    arguments = parser.parse_args()
    bundle(arguments.run, CHECKPOINTS / (arguments.name or arguments.run.name))
