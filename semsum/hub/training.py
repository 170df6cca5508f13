"""What a card says of a Trainer's run. It names no file, path or token."""

import json
import platform
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch

from .origin import hub_origin

if TYPE_CHECKING:
    from transformers import Trainer

TRAINING_FILE = "training_summary.json"
_SETTINGS = (
    *("per_device_train_batch_size", "gradient_accumulation_steps", "seed", "bf16", "fp16"),
    *("optim", "learning_rate", "encoder_learning_rate", "lr_scheduler_type", "warmup_steps"),
    *("adam_beta1", "adam_beta2", "weight_decay", "max_grad_norm", "label_smoothing_factor"),
    *("likelihood_epochs", "actor_critic_epochs", "rewards", "baseline", "num_samples", "temperature"),
    *("critic_every", "keyword_head_size", "keyword_weight"),
    *("critic_warmup_steps", "alternating_learning_rate", "policy_learning_rate", "critic_learning_rate"),
)
# The arguments of `Trainer.create_model_card`, and their names in a card's metadata.
_METADATA = {
    "language": "language",
    "license": "license",
    "tags": "tags",
    "finetuned_from": "base_model",
    "dataset_tags": "datasets",
}


def record_training(trainer: "Trainer", folder: Path, details: dict[str, Any]) -> None:
    given = {"finetuned_from": hub_origin(trainer.model)} | {k: v for k, v in details.items() if v}
    arguments = trainer.args.to_dict()
    record = {
        "metadata": {ours: given[theirs] for theirs, ours in _METADATA.items() if given.get(theirs)},
        "dataset": given.get("dataset"),
        "steps": trainer.state.global_step,
        "epochs": trainer.state.epoch,
        "hardware": _hardware(trainer),
        "settings": {key: arguments[key] for key in _SETTINGS if arguments.get(key) is not None},
        "validation": _final_validation(trainer),
    }
    (folder / TRAINING_FILE).write_text(json.dumps(record, indent=2), encoding="utf-8")


def _hardware(trainer: "Trainer") -> str:
    device = trainer.args.device
    is_cuda = device.type == "cuda"
    name = torch.cuda.get_device_name(device) if is_cuda else f"{device.type.upper()} ({platform.machine()})"
    return f"{max(trainer.args.world_size, trainer.args.n_gpu)} × {name}"


def _final_validation(trainer: "Trainer") -> dict[str, float]:
    """Only an evaluation after the last step is sure to be of the weights that were kept."""
    last = trainer.state.log_history[-1] if trainer.state.log_history else {}
    return {
        key.removeprefix("eval_"): value
        for key, value in last.items()
        if key.startswith("eval_") and isinstance(value, float) and not key.endswith(("second", "time"))
    }
