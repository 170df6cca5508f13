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
    parser.set_defaults(print_help=parser.print_help)


def run(arguments: argparse.Namespace) -> None:
    if {"-h", "--help"} & set(arguments.overrides):
        return arguments.print_help()

    from ..trainers.recipe import load_recipe
    from ..trainers.tasks import train

    metrics = train(load_recipe(arguments.recipe, arguments.overrides))
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps(metrics, indent=2))
