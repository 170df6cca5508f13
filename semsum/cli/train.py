"""Train the model that a YAML recipe describes."""

import argparse
import json
import os


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE.yaml")
    parser.add_argument(
        "overrides",
        nargs=argparse.REMAINDER,
        metavar="--key value",
        help="replaces a key of the recipe; a dot reaches into a mapping (--model_config.use_copy false)",
    )


def run(arguments: argparse.Namespace) -> None:
    from ..trainers.recipe import load_recipe
    from ..trainers.tasks import train

    metrics = train(load_recipe(arguments.recipe, arguments.overrides))
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(metrics, indent=2))
