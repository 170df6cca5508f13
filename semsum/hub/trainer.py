"""
Replaces the Trainer's pushing, for this package's models and trainers.

The library would overwrite README.md, and upload all of `output_dir`. That includes training_args.bin,
a pickle that holds local paths and `hub_token`.
"""

import shutil
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import CommitInfo, CommitOperationAdd
from transformers.trainer import TRAINING_ARGS_NAME, Trainer
from transformers.utils import PushInProgress
from wrapt import wrap_function_wrapper

from .cards import has_own_card, write_card
from .files import CARD, model_files
from .hooks import is_ours
from .redaction import redacted
from .repository import Repository, logger
from .training import TRAINING_FILE, record_training

_UPLOADER = ThreadPoolExecutor(max_workers=1)  # so that pushes arrive in order
_CARD_ARGUMENTS = (
    "language",
    "license",
    "tags",
    "model_name",
    "finetuned_from",
    "tasks",
    "dataset_tags",
    "dataset",
)


def _replaces_the_trainers(method: Callable[..., Any]) -> Callable[..., Any]:
    def choose(original: Callable[..., Any], trainer: Trainer, args: Any, kwargs: Any) -> Any:
        has_adapter = hasattr(trainer.model, "peft_config")  # then the model may be inside a wrapper
        if is_ours(trainer, *(trainer.model.modules() if has_adapter else [trainer.model])):
            return method(trainer, *args, **kwargs)
        return original(*args, **kwargs)

    wrap_function_wrapper(Trainer, method.__name__, choose)
    return method


@_replaces_the_trainers
def init_hf_repo(trainer: Trainer, token: str | None = None, private: bool | None = None) -> None:
    if trainer.is_world_process_zero():
        trainer.hub_model_id = _repository(trainer, token=token, private=private).id
        trainer.push_in_progress = None


@_replaces_the_trainers
def create_model_card(trainer: Trainer, *args: Any, **details: Any) -> None:
    if trainer.is_world_process_zero():
        folder = Path(trainer.args.output_dir)
        record_training(trainer, folder, dict(zip(_CARD_ARGUMENTS, args, strict=False)) | details)
        write_card(folder)


@_replaces_the_trainers
def push_to_hub(
    trainer: Trainer,
    commit_message: str | None = "End of training",
    blocking: bool = True,
    token: str | None = None,
    revision: str | None = None,
    private: bool | None = None,
    **details: Any,
) -> CommitInfo | Future[CommitInfo] | None:
    trainer.callback_handler.on_push_begin(trainer.args, trainer.state, trainer.control)
    trainer.save_model(_internal_call=True)
    if not trainer.is_world_process_zero():
        return None
    trainer.create_model_card(**details)
    trainer._finish_current_push()
    copy = _copy(Path(trainer.args.output_dir), trainer)
    options = {"token": token, "revision": revision, "private": private}
    if blocking:
        return _upload(trainer, copy, commit_message, **options)
    return _in_background(trainer, _upload, trainer, copy, commit_message, **options)


@_replaces_the_trainers
def _push_from_checkpoint(trainer: Trainer, checkpoint_folder: str) -> None:
    arguments, checkpoint = trainer.args, Path(checkpoint_folder)
    if not trainer.is_world_process_zero() or arguments.hub_strategy == "end":
        return
    if trainer.push_in_progress and not trainer.push_in_progress.is_done() and not arguments.hub_always_push:
        return
    trainer.callback_handler.on_push_begin(arguments, trainer.state, trainer.control)
    message = f"Training in progress, step {trainer.state.global_step}"
    record_training(trainer, checkpoint, {})
    _in_background(trainer, _upload, trainer, _copy(checkpoint, trainer), message)
    if arguments.hub_strategy in ("checkpoint", "all_checkpoints"):
        copy = TemporaryDirectory()
        ignore = shutil.ignore_patterns(TRAINING_ARGS_NAME, CARD)
        shutil.copytree(checkpoint, copy.name, ignore=ignore, dirs_exist_ok=True)
        place = "last-checkpoint" if arguments.hub_strategy == "checkpoint" else checkpoint.name
        _in_background(trainer, _upload_state, trainer, copy, place, f"{message}, checkpoint")


def _repository(
    trainer: Trainer, token: str | None = None, revision: str | None = None, private: bool | None = None
) -> Repository:
    arguments = trainer.args
    return Repository(
        trainer.hub_model_id or arguments.hub_model_id or Path(arguments.output_dir).absolute().name,
        private=arguments.hub_private_repo if private is None else private,
        token=token or arguments.hub_token,
        revision=revision or arguments.hub_revision,
    )


def _copy(folder: Path, trainer: Trainer) -> TemporaryDirectory[str]:
    """Training goes on during an upload, and may replace or remove the folder."""
    copy, output = TemporaryDirectory(), Path(trainer.args.output_dir)
    sources = {
        name: folder / name for name in [*model_files(folder), TRAINING_FILE] if (folder / name).exists()
    }
    for name, source in (sources | ({CARD: output / CARD} if has_own_card(output) else {})).items():
        Path(copy.name, name).parent.mkdir(exist_ok=True)
        shutil.copyfile(source, Path(copy.name, name))
    return copy


def _upload(
    trainer: Trainer, copy: TemporaryDirectory[str], message: str | None, **options: Any
) -> CommitInfo:
    with copy as folder:
        repository = _repository(trainer, **options)
        trainer.hub_model_id = repository.id
        return repository.upload(Path(folder), message, tags=getattr(trainer.model, "model_tags", None) or [])


def _upload_state(trainer: Trainer, copy: TemporaryDirectory[str], place: str, message: str) -> CommitInfo:
    """Two strategies ask for the optimizers' state, to resume from."""
    with copy as folder:
        files = {
            path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*") if path.is_file()
        }
        operations = [CommitOperationAdd(f"{place}/{name}", redacted(path)) for name, path in files.items()]
        return _repository(trainer).commit(operations, message)


def _in_background(
    trainer: Trainer, job: Callable[..., CommitInfo], *args: Any, **kwargs: Any
) -> Future[CommitInfo]:
    def report(future: Future[CommitInfo]) -> None:
        if future.exception():
            logger.warning(f"A push failed: {future.exception()}")

    future = _UPLOADER.submit(job, *args, **kwargs)
    future.add_done_callback(report)
    trainer.push_in_progress = PushInProgress([future])
    return future
