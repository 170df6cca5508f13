"""
Tests SemSUM's claim: the full model against its baselines, its ablations, and itself on shuffled graphs.

`--key value` replaces a key of recipes/semsum-comparison.yaml, as in --workers 4 or --recipe.max_steps 500.
`--rehearse` takes a toy model and little data. Run the same command again to go on after an interruption.
"""

import argparse
import json
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from compare_actor_critic import print_table
from transformers import DataCollatorForSeq2Seq

from semsum.data import atomic_output
from semsum.evaluation.protocols import get_protocol
from semsum.evaluation.significance import confidence_interval
from semsum.inference import load_summarizer
from semsum.tokenization.dm_parser import DMParser
from semsum.tokenization.graphs import Graph
from semsum.tokenization.words import UNKNOWN_WORD
from semsum.trainers.jobs import count_workers, is_finished, run_jobs, train_with_log
from semsum.trainers.models import ModelArguments
from semsum.trainers.preparation import shuffled
from semsum.trainers.recipe import Recipe, build_settings, load_plan, load_recipe, merged, split_recipe
from semsum.trainers.sources import parse_sources
from semsum.trainers.summarizer import DataArguments, SummarizerTrainingArguments

RECIPES = Path(__file__).resolve().parents[1] / "recipes"
SCORES = {"rouge1": "ROUGE-1", "rouge2": "ROUGE-2", "rougeL": "ROUGE-L"}


@dataclass
class Plan:
    output_dir: str
    base: str  # a file in recipes/
    recipe: dict[str, Any]  # what every arm replaces in it
    seeds: list[int]
    arms: dict[str, Any]  # the others are compared with the first
    tables: dict[str, Any]
    workers: int | None = None

    def runs(self) -> dict[str, list[Recipe]]:
        """Each arm's recipes, one a seed."""
        shared = merged(load_recipe(RECIPES / self.base), self.recipe)
        runs = {}
        for arm, settings in self.arms.items():
            recipe = merged(shared, settings)
            seeds = recipe.pop("seeds", self.seeds)
            if not isinstance(seeds, list) or not 0 < len(seeds) == len(set(seeds)):
                raise ValueError(f"{arm}: seeds is a list of different numbers, not {seeds}.")
            if recipe.get("budget_minutes") or recipe.get("max_steps") != shared.get("max_steps"):
                raise ValueError(f"{arm}: all arms take the same number of steps. Set --recipe.max_steps.")
            runs[arm] = [
                recipe | {"seed": seed, "output_dir": str(Path(self.output_dir, f"{arm}-{seed}"))}
                for seed in seeds
            ]
        return runs


def train_and_summarize(recipe: Recipe, tables: dict[str, Any]) -> None:
    if not is_finished(recipe):
        train_with_log(recipe)
    for name, table in tables.items():
        path = summaries_file(recipe, name)
        if not path.exists() or json.loads(path.read_bytes())["data"] != table["data"]:
            with atomic_output(path) as file:
                json.dump({"data": table["data"], **summarize(recipe, table["data"])}, file)


def summaries_file(recipe: Recipe, table: str) -> Path:
    return Path(recipe["output_dir"], f"summaries-{table}.json")


class ShufflingParser(DMParser):
    def parse(self, *args: Any, **kwargs: Any) -> list[Graph]:
        return list(map(shuffled, super().parse(*args, **kwargs)))


def summarize(recipe: Recipe, source: Any) -> dict[str, Any]:
    pairs = [pair for each in parse_sources(source, "data", split="validation") for pair in each.pairs()]
    options: dict[str, Any] = dict(get_protocol(recipe["protocol"]).generation)
    summarizer = load_summarizer(recipe["output_dir"], **options)
    # First, or the cache would keep the shuffled graphs as the parser's own.
    losses = negative_log_likelihoods(recipe, source, summarizer.model, summarizer.tokenizer)
    if recipe.get("shuffle_graphs"):
        summarizer.tokenizer.parser = ShufflingParser(Path(recipe["output_dir"], "parser"))
    # The benchmark's references spell an unknown word so, and a headline gets its document's spelling.
    documents = [pair.document.replace(UNKNOWN_WORD, "UNK") for pair in pairs]
    return {
        "summaries": [row["summary_text"] for row in summarizer(documents)],
        "references": [[text.replace(UNKNOWN_WORD, "UNK") for text in pair.references] for pair in pairs],
        "nll": losses,
    }


@torch.no_grad()
def negative_log_likelihoods(recipe: Recipe, source: Any, model: Any, tokenizer: Any) -> list[float]:
    """For each row, its reference's mean over tokens. It shows smaller differences than ROUGE does."""
    _, data, arguments = split_recipe(recipe, ModelArguments, DataArguments, SummarizerTrainingArguments)
    sources = parse_sources(source, "data", split="validation")
    rows = data.preparation(tokenizer, arguments.device).prepare(sources, for_training=False)
    inputs = rows.select_columns([key for key in ("input_ids", "edges", "labels") if key in rows.features])
    collate, losses = DataCollatorForSeq2Seq(tokenizer, model), np.zeros(len(rows))
    for places in np.array_split(np.argsort(rows["length"][:], kind="stable"), len(rows) // 32 + 1):
        batch = collate([inputs[int(place)] for place in places]).to(model.device)
        scores = model(**batch, loss_only=True).label_log_probs
        losses[places] = (-scores.sum(1) / (batch["labels"] >= 0).sum(1)).cpu().numpy()
    return losses.tolist()


def score_rows(recipe: Recipe, table: str) -> np.ndarray:
    """(rows, scores): those of `SCORES`, and then the NLL."""
    saved = json.loads(summaries_file(recipe, table).read_bytes())
    scores = get_protocol(recipe["protocol"]).rouge(saved["summaries"], saved["references"])
    return np.column_stack([*(scores[name] for name in SCORES), saved["nll"]])


def table_lines(scores: dict[str, np.ndarray], paper: dict[str, list[float | None]]) -> list[list[str]]:
    """`scores` holds each arm's (seeds, rows, scores). A row's score is its mean over the seeds."""
    first = next(iter(scores))
    titles = [*SCORES.values(), "ROUGE-1 by seed", f"ROUGE-1 less {first}'s", "The paper's"]
    lines = [["Arm", *titles, "NLL by seed", f"NLL less {first}'s"]]
    for arm, by_seed in scores.items():
        difference = by_seed.mean(0) - scores[first].mean(0)
        lines.append(
            [
                arm,
                *(with_interval(column, ".2f") for column in by_seed.mean(0).T[:-1]),
                " / ".join(f"{mean:.2f}" for mean in by_seed[:, :, 0].mean(1)),
                "" if arm == first else with_interval(difference[:, 0], "+.2f"),
                " / ".join("-" if figure is None else f"{figure:.2f}" for figure in paper.get(arm, [])),
                " / ".join(f"{mean:.3f}" for mean in by_seed[:, :, -1].mean(1)),
                "" if arm == first else with_interval(difference[:, -1], "+.3f"),
            ]
        )
    return lines


def with_interval(rows: np.ndarray, form: str) -> str:
    low, high = confidence_interval(rows)
    return f"{rows.mean():{form}} ({low:{form}}, {high:{form}})"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    overrides = parser.parse_known_args(argv)[1]
    plan = build_settings(load_plan(RECIPES / "semsum-comparison.yaml", overrides), Plan)
    runs = plan.runs()
    for name, table in plan.tables.items():  # a mistake should not wait for the training
        for source in parse_sources(table["data"], f"tables.{name}.data", split="validation"):
            source.check()
    jobs = [partial(train_and_summarize, run, plan.tables) for recipes in runs.values() for run in recipes]
    run_jobs(jobs, count_workers(plan.workers, len(jobs)))

    for name, table in plan.tables.items():
        scores = {arm: np.stack([score_rows(run, name) for run in recipes]) for arm, recipes in runs.items()}
        rows = next(iter(scores.values())).shape[1]
        print(f"## {name}: {rows:,} rows\n")
        print_table(table_lines(scores, table.get("paper", {})))
    print("Means over the seeds, with 95% bootstrap intervals over the rows.")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError) as error:
        sys.exit(f"compare_semsum: {error}")
