"""Draws training runs as AC-ABS's Figure 3 does, with the alternating phase's logs below."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

History = list[dict[str, Any]]

PANELS = {
    "eval_loss": "Validation NLL",
    "eval_rouge1": "Validation ROUGE-1",
    "eval_rouge2": "Validation ROUGE-2",
    "eval_rougeL": "Validation ROUGE-L",
    "critic_accuracy": "Critic's accuracy",
    "reward": "Reward",
    "entropy": "Entropy of a sampled token",
    "sample_repetition": "Samples with a repetition (%)",
}


def read_histories(folders: list[Path]) -> dict[str, History]:
    """Each run's logs. A run that started from an earlier one in the list counts its steps on from it."""
    histories: dict[str, History] = {}
    last_steps: dict[Path, int] = {}
    for folder in folders:
        state = json.loads((folder / "trainer_state.json").read_bytes())
        recipe = (
            json.loads((folder / "recipe.json").read_bytes()) if (folder / "recipe.json").exists() else {}
        )
        start = last_steps.get(Path(recipe.get("model_name_or_path") or folder).resolve(), 0)
        histories[folder.name] = [entry | {"step": start + entry["step"]} for entry in state["log_history"]]
        last_steps[folder.resolve()] = start + state["global_step"]
    return histories


def plot_runs(histories: Mapping[str, History], output: str | os.PathLike[str]) -> Figure:
    """`histories` are `trainer.state.log_history`, by the name to show. The suffix chooses the format."""
    figure = Figure(figsize=(12, 5.5), layout="constrained")
    lines = {}
    for axes, (metric, title) in zip(figure.subplots(2, 4).flat, PANELS.items(), strict=True):
        axes.set(title=title, xlabel="Step")
        axes.grid(alpha=0.3)
        axes.locator_params("x", nbins=5)
        for index, (name, history) in enumerate(histories.items()):
            if points := [(entry["step"], entry[metric]) for entry in history if metric in entry]:
                [lines[name]] = axes.plot(*zip(*points, strict=True), ".-", color=f"C{index}")
    figure.legend(list(lines.values()), list(lines), loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(output, dpi=90)
    return figure
