"""Trains whatever a recipe names."""

from collections.abc import Callable
from typing import Any

from .actor_critic import train_actor_critic
from .keywords import train_keywords
from .parser import train_parser
from .recipe import Recipe
from .summarizer import train_summarizer

TASKS: dict[str, Callable[[Recipe], dict[str, Any]]] = {
    "summarizer": train_summarizer,
    "actor-critic": train_actor_critic,
    "keywords": train_keywords,
    "parser": train_parser,
}


def train(recipe: Recipe) -> dict[str, Any]:
    """Runs a recipe from `load_recipe`, saves the model in its `output_dir`, and returns the metrics."""
    task = str(recipe.get("task", "summarizer"))
    if task not in TASKS:
        raise ValueError(f'unknown task "{task}" (known: {", ".join(TASKS)}).')
    return TASKS[task]({key: value for key, value in recipe.items() if key != "task"})
