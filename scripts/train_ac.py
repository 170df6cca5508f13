"""
Actor-critic training: accelerate launch scripts/train_ac.py [RECIPE.yaml] [--key value ...]

Without a recipe, it runs a short demonstration. docs/actor-critic.md lists the keys.
"""

import sys
from itertools import count
from pathlib import Path

from semsum.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
DEMONSTRATION = [
    f"{ROOT}/recipes/acabs-demo.yaml",
    f"--train_data={ROOT}/examples/pairs-train.csv",
    f"--validation_data={ROOT}/examples/pairs-validation.csv",
]


def free_folder() -> str:
    """The demonstration can be run again: it never meets a finished model."""
    folders = ("runs/acabs-demo" + f"-{number}" * (number > 1) for number in count(1))
    return next(folder for folder in folders if not Path(folder, "config.json").exists())


if __name__ == "__main__":
    words = sys.argv[1:]
    if {"-h", "--help"} & set(words):
        print(__doc__.strip())
        sys.exit()
    has_recipe = words and not words[0].startswith("--")
    demonstration = [] if has_recipe else [*DEMONSTRATION, f"--output_dir={free_folder()}"]
    sys.exit(main(["train", *demonstration, *words, "--task=actor-critic"]))
