"""Runs a trainer in its output folder: resumes its own run, and never overwrites another."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from transformers import Trainer, TrainingArguments

from .recipe import Recipe

_RECORD = "recipe.json"


def checkpoint_to_resume(arguments: TrainingArguments, recipe: Recipe) -> str | bool | None:
    """Call before the slow preparation of data, so that a refusal is quick."""
    if arguments.resume_from_checkpoint:
        return arguments.resume_from_checkpoint
    folder = Path(arguments.output_dir)
    # The Trainer writes its state last, so a checkpoint without one was cut short.
    checkpoints = [state.parent for state in folder.glob("checkpoint-*/trainer_state.json")]
    if (folder / "config.json").exists():
        raise ValueError(f"{folder} already holds a trained model. Choose another --output_dir.")
    if not checkpoints:
        return None
    earlier = json.loads((folder / _RECORD).read_bytes()) if (folder / _RECORD).exists() else {}
    changed = sorted(key for key in {*earlier, *recipe} if earlier.get(key) != recipe.get(key))
    if changed:
        raise ValueError(
            f"{folder} holds an unfinished run with other settings ({', '.join(changed)}). "
            "Choose another --output_dir, or pass --resume_from_checkpoint to go on with these."
        )
    return str(max(checkpoints, key=lambda path: int(path.name.rpartition("-")[2])))


def train_and_save(trainer: Trainer, recipe: Recipe, resume: str | bool | None) -> dict[str, Any]:
    """Returns the run's metrics, which are also saved beside the model."""
    if trainer.is_world_process_zero():
        Path(trainer.args.output_dir, _RECORD).write_text(json.dumps(recipe, indent=2), encoding="utf-8")
    with redirect_stdout(sys.stderr):  # the Trainer prints its progress
        metrics = trainer.train(resume_from_checkpoint=resume).metrics
        trainer.save_model()
        trainer.save_state()
        if trainer.eval_dataset is not None:
            metrics |= trainer.evaluate()
    trainer.save_metrics("all", metrics, combined=False)
    if trainer.args.push_to_hub:
        trainer.push_to_hub()
    return metrics
