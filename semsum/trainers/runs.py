"""Runs a trainer in its output folder: resumes its own run, and never overwrites another."""

import json
import shlex
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from transformers import Trainer, TrainingArguments

from ..checkpoints import bundled_names
from ..inference.calibration import calibrate
from .recipe import Recipe

_RECORD = "recipe.json"
_SECRET = "hub_token"
_WARM_STARTS = ("backbone", "encoder_from", "embeddings_from", "model_name_or_path")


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
    if changed := changed_keys(folder, recipe):
        raise ValueError(
            f"{folder} holds an unfinished run with other settings ({', '.join(changed)}). "
            "Choose another --output_dir, or pass --resume_from_checkpoint to go on with these."
        )
    return str(max(checkpoints, key=lambda path: int(path.name.rpartition("-")[2])))


def recorded_recipe(folder: Path) -> Recipe:
    return json.loads((folder / _RECORD).read_bytes()) if (folder / _RECORD).exists() else {}


def changed_keys(folder: Path, recipe: Recipe) -> list[str]:
    earlier = recorded_recipe(folder)
    return sorted(key for key in {*earlier, *recipe} - {_SECRET} if earlier.get(key) != recipe.get(key))


def train_and_save(trainer: Trainer, recipe: Recipe, resume: str | bool | None) -> dict[str, Any]:
    """Returns the run's metrics, which are also saved beside the model."""
    if trainer.is_world_process_zero():
        record = json.dumps({key: value for key, value in recipe.items() if key != _SECRET}, indent=2)
        Path(trainer.args.output_dir, _RECORD).write_text(record, encoding="utf-8")
    _inherit_terms(trainer)
    with redirect_stdout(sys.stderr):  # the Trainer prints its progress
        metrics = trainer.train(resume_from_checkpoint=resume).metrics
        if hasattr(trainer.model, "copy_head") and trainer.changes_decoder:  # this package's summarizers
            calibrate(trainer.model, trainer.processing_class, trainer.train_dataset)
        trainer.save_model(_internal_call=True)  # or it would push before the evaluation
        trainer.save_state()
        if trainer.eval_dataset is not None:
            metrics |= trainer.evaluate()
    trainer.save_metrics("all", metrics, combined=False)
    trainer.create_model_card(**_card_details(recipe))
    if trainer.args.push_to_hub:
        try:
            trainer.push_to_hub(**_card_details(recipe))
        except OSError as error:
            command = shlex.join(["semsum", "publish", trainer.args.output_dir, trainer.hub_model_id])
            raise OSError(f"{error} The model is saved, so run: {command}") from error
    return metrics


def _inherit_terms(trainer: Trainer) -> None:
    """A model that learns from a parser's graphs takes on the parser's terms."""
    parser = getattr(trainer.processing_class, "parser", None)
    if terms := parser and getattr(parser.config, "research_only", None):
        trainer.model.config.research_only = getattr(trainer.model.config, "research_only", {}) | terms


def _card_details(recipe: Recipe) -> dict[str, Any]:
    """The Hub's models and data sets that the recipe names. A card names nothing on the user's disk."""

    def on_hub(names: Iterable[str | None]) -> list[str]:
        return [name for name in names if name and not Path(name).exists() and name not in bundled_names()]

    sources = recipe["train_data"] if isinstance(recipe["train_data"], list) else [recipe["train_data"]]
    return {
        "finetuned_from": next(iter(on_hub(map(recipe.get, _WARM_STARTS))), None),
        "dataset_tags": on_hub(source.get("dataset") for source in sources if isinstance(source, dict)),
    }
