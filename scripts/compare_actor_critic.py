"""
Tests AC-ABS's claim: from one checkpoint, more likelihood training against actor-critic training.

Every run gets the same processor time. All are scored on the same held-out rows, with nothing blocked.
Finished runs are kept in the output folder, so the command can be stopped and started again.
"""

import argparse
import copy
import json
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from transformers import TrainerCallback

from semsum import ActorCriticTrainer, ActorCriticTrainingArguments
from semsum.evaluation import Defects, Protocol, Unsupported, paired_test
from semsum.evaluation.protocols import get_protocol
from semsum.evaluation.trainer_metrics import decode
from semsum.trainers.models import ModelArguments
from semsum.trainers.recipe import Recipe, load_recipe, split_recipe
from semsum.trainers.rewards import no_defects
from semsum.trainers.summarizer import DataArguments, trainer_inputs

TESTED = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L", "defective": "Any defect"}
SHOWN = {"repetition": "Repetition", "unknown_tokens": "Unknown", "mask_runs": "Mask runs"}
SHOWN |= {"unsupported": "Unsupported", "length": "Words"}
LOGGED = ("critic_accuracy", "reward_critic", "advantage_size", "entropy", "sample_length")
Run = dict[str, Any]


class Budget(TrainerCallback):
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def on_train_begin(self, *_: Any, **__: Any) -> None:
        self.end = time.process_time() + self.seconds

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_training_stop |= time.process_time() >= self.end


def parse(recipe: Recipe) -> list[Any]:
    return split_recipe(recipe, ModelArguments, DataArguments, ActorCriticTrainingArguments)


def run(inputs: dict[str, Any], recipe: Recipe, seconds: float) -> Run:
    own = {"model": copy.deepcopy(inputs["model"]), "args": parse(recipe)[-1], "compute_metrics": None}
    trainer = ActorCriticTrainer(**inputs | own, callbacks=[Budget(seconds)])
    with redirect_stdout(sys.stderr):
        if seconds:
            trainer.train()
        output = trainer.predict(inputs["eval_dataset"])
    return {
        "steps": trainer.state.global_step,
        "logs": [entry for entry in trainer.state.log_history if "loss" in entry],
        "nll": output.metrics["test_loss"],
        "summaries": decode(inputs["processing_class"], output.predictions),
    }


def score(summaries: list[str], rows: dict[str, Any], protocol: Protocol) -> dict[str, np.ndarray]:
    references, documents = rows["references"], rows["document"]
    return {
        **protocol.rouge(summaries, references),
        **Defects()(summaries),
        **Unsupported()(summaries, documents=documents),
        "defective": 100 - 100 * np.array(no_defects(documents, summaries, references)),
    }


def print_scores(arms: dict[str, list[Run]], control: str, rows: dict[str, Any], protocol: Protocol) -> None:
    """A row's score is its mean over the seeds, and each arm is tested against the control on those."""
    scores = {arm: [score(one["summaries"], rows, protocol) for one in runs] for arm, runs in arms.items()}
    means = {
        arm: {name: np.mean([one[name] for one in seeds], 0) for name in seeds[0]}
        for arm, seeds in scores.items()
    }
    table = [["Arm", "Steps", "NLL", "ROUGE-1 by seed", *TESTED.values(), *SHOWN.values()]]
    for arm, runs in arms.items():
        cells = [
            arm,
            *(
                f"{np.mean([one[key] for one in runs]):{form}}"
                for key, form in [("steps", ".0f"), ("nll", ".2f")]
            ),
        ]
        cells.append(" / ".join(f"{one['rouge1'].mean():.2f}" for one in scores[arm]))
        for name in TESTED:
            p_value = (
                "" if arm == control else f" (p {paired_test(means[control][name], means[arm][name]):.3f})"
            )
            cells.append(f"{means[arm][name].mean():.2f}{p_value}")
        table.append(cells + [f"{means[arm][name].mean():.1f}" for name in SHOWN])
    print_table(table)


def print_logs(arms: dict[str, list[Run]]) -> None:
    def first_and_last(runs: list[Run], name: str) -> str:
        series = [[entry[name] for entry in one["logs"] if name in entry] for one in runs]
        ends = [(values[0], values[-1]) for values in series if values]
        return "{:.2f} to {:.2f}".format(*np.mean(ends, 0)) if ends else ""

    rows = [[arm, *(first_and_last(runs, name) for name in LOGGED)] for arm, runs in arms.items()]
    print_table([["Arm", *(f"`{name}`" for name in LOGGED)], *(row for row in rows if any(row[1:]))])


def print_table(rows: list[list[str]]) -> None:
    for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]:
        print(f"| {' | '.join(row)} |")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "recipe", help="with `seconds`, `seeds`, `skip_rows` and `arms`; the first arm is the control"
    )
    arguments, overrides = parser.parse_known_args()
    recipe = load_recipe(arguments.recipe, overrides)
    seconds, seeds, skip_rows, arms = map(recipe.pop, ["seconds", "seeds", "skip_rows", "arms"])
    model_arguments, data, training = parse(recipe)
    inputs = trainer_inputs(model_arguments, data, training)
    held_out = inputs["eval_dataset"]
    by_length = np.argsort(held_out["length"][skip_rows:], kind="stable")  # less padding
    inputs["eval_dataset"] = held_out.select(skip_rows + by_length)

    def finished(name: str, settings: Recipe, budget: float) -> Run:
        path, made_by = Path(training.output_dir, f"{name}.json"), [settings, budget, skip_rows]
        if not path.exists() or json.loads(path.read_bytes())["made_by"] != made_by:
            path.write_text(json.dumps(run(inputs, settings, budget) | {"made_by": made_by}))
        return json.loads(path.read_bytes())

    results = {"start": [finished("start", recipe, 0)]}
    for seed in seeds:
        for arm, settings in arms.items():
            results.setdefault(arm, []).append(
                finished(f"{arm}-{seed}", recipe | settings | {"seed": seed}, seconds)
            )
    print_scores(results, next(iter(arms)), inputs["eval_dataset"][:], get_protocol(data.protocol))
    print_logs(results)


if __name__ == "__main__":
    main()
