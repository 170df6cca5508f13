"""
Actor-critic training: accelerate launch scripts/train_ac.py [RECIPE.yaml] [--key value ...]

Without a recipe, it runs a short demonstration. docs/actor-critic.md lists the keys.
"""

import sys
from pathlib import Path

from semsum.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
DEMONSTRATION = [
    f"{ROOT}/recipes/acabs-demo.yaml",
    f"--train_data={ROOT}/examples/pairs-train.csv",
    f"--validation_data={ROOT}/examples/pairs-validation.csv",
]

if __name__ == "__main__":
    words = sys.argv[1:]
    if {"-h", "--help"} & set(words):
        print(__doc__.strip())
        sys.exit()
    has_recipe = words and not words[0].startswith("--")
    sys.exit(main(["train", *([] if has_recipe else DEMONSTRATION), *words, "--task=actor-critic"]))
