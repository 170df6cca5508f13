"""
Retrains the parser, the default and AC-ABS from their recipes within a time budget.

`--key value` replaces a key of recipes/retrain.yaml: --minutes, --workers, --output_dir, or one of a stage's,
as in --stages.dm_parser.learning_rate 1e-3. `--rehearse` takes small models and little data.
Run the same command again to go on after an interruption.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from time import monotonic
from typing import Any

from semsum.trainers.jobs import count_workers, is_finished, run_jobs, train_with_log
from semsum.trainers.recipe import Recipe, build_settings, load_plan, load_recipe, merged
from semsum.trainers.runs import recorded_recipe

RECIPES = Path(__file__).resolve().parents[1] / "recipes"
# A chain's stages run in turn. Each names the folder of the one before under the given key.
CHAINS: list[dict[str, str | None]] = [
    {
        "dm-parser": None,
        "semsum-gigaword-likelihood": "parser",
        "semsum-gigaword-rewards": "model_name_or_path",
        "semsum-gigaword": "model_name_or_path",
    },
    {"acabs-gigaword-likelihood": None, "acabs-gigaword": "model_name_or_path"},
]
SHIPPED = ("dm-parser", "semsum-gigaword", "acabs-gigaword")
Stage = tuple[Recipe, float]  # a recipe, and its share of the time


@dataclass
class Plan:
    output_dir: str
    minutes: float
    stages: dict[str, Any]
    workers: int | None = None

    def __post_init__(self) -> None:
        names = [name.replace("-", "_") for chain in CHAINS for name in chain]
        if set(self.stages) != set(names):
            raise ValueError(f"the stages are {', '.join(names)}, not {', '.join(self.stages)}.")
        for value in [self.minutes, *(settings.get("share") for settings in self.stages.values())]:
            if not isinstance(value, int | float) or not value > 0:
                raise ValueError(f'minutes and each share must be more than 0, not "{value}".')

    def chain(self, keys: dict[str, Any]) -> list[Stage]:
        later = [self.stage(name, **{keys[name]: self.folder(before)}) for before, name in pairwise(keys)]
        return [self.stage(next(iter(keys))), *later]

    def stage(self, name: str, **inputs: str) -> Stage:
        own = {"output_dir": self.folder(name), "disable_tqdm": True, **inputs}
        recipe = merged(load_recipe(RECIPES / f"{name}.yaml") | own, self.stages[name.replace("-", "_")])
        return recipe, recipe.pop("share")

    def folder(self, name: str) -> str:
        return str(Path(self.output_dir, name))


def run_stages(stages: list[Stage], minutes: float, started: float) -> None:
    """Each stage takes its share of the time that is left, so a late one shortens the next."""
    waiting = [(recipe, share) for recipe, share in stages if not is_finished(with_earlier_budget(recipe))]
    seconds_a_share = 60 * minutes / total_share(stages)
    deadline = started + seconds_a_share * total_share(waiting)
    for index, (recipe, share) in enumerate(waiting):
        budget = (deadline - monotonic()) / 60 * share / total_share(waiting[index:])
        if any(Path(recipe["output_dir"]).glob("checkpoint-*/trainer_state.json")):
            train_with_log(with_earlier_budget(recipe))  # its schedule is already fitted to that
            deadline = min(deadline, monotonic() + seconds_a_share * total_share(waiting[index + 1 :]))
        elif budget > 0:
            train_with_log(recipe | {"budget_minutes": budget})
        else:
            raise ValueError(f"no time is left for {recipe['output_dir']}. Run the command again to go on.")


def with_earlier_budget(recipe: Recipe) -> Recipe:
    return recipe | {"budget_minutes": recorded_recipe(Path(recipe["output_dir"])).get("budget_minutes")}


def total_share(stages: list[Stage]) -> float:
    return sum(share for _, share in stages)


def main(argv: list[str] | None = None) -> None:
    started = monotonic()
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    plan = build_settings(load_plan(RECIPES / "retrain.yaml", parser.parse_known_args(argv)[1]), Plan)
    chains = list(map(plan.chain, CHAINS))
    workers = count_workers(plan.workers, len(chains))
    lanes = chains if workers > 1 else [[stage for chain in chains for stage in chain]]
    run_jobs([partial(run_stages, lane, plan.minutes, started) for lane in lanes], workers)

    metrics = {name: json.loads(Path(plan.folder(name), "all_results.json").read_bytes()) for name in SHIPPED}
    print(json.dumps(metrics, indent=2))


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"retrain: {error}")
