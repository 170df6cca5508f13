"""Makes `save_pretrained` and `push_to_hub` give a complete repository. `hooks` installs these wrappers."""

from collections.abc import Callable, Iterable
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from huggingface_hub import CommitInfo
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import PushToHubMixin

from .cards import research_terms, write_card
from .files import CONFIG, TOKENIZER_CONFIG, settings_in
from .origin import original_tokenizer
from .repository import Repository, logger
from .training import TRAINING_FILE

_REPOSITORY_OPTIONS = ("private", "token", "revision", "create_pr")
_COMMIT_OPTIONS = ("commit_message", "commit_description")
_SUMMARIZERS = ("semsum", "acabs")
_SPARE_ROWS = 128  # embeddings are often padded to a round number
_GIVEN_A_TOKENIZER: set[str] = set()  # the repositories to which this program pushed one


def save_pretrained(save: Callable[..., Any], owner: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """For a model or a tokenizer. A model brings a card, and the tokenizer that it was loaded beside."""
    folder = Path(args[0] if args else kwargs["save_directory"])
    pushes = kwargs.pop("push_to_hub", False)  # the library's own push would replace the folder's card
    saved = save(*args, **kwargs)
    if not folder.is_dir():
        return saved
    if isinstance(owner, PreTrainedModel):
        if not owner.should_save_on_this_rank(args[1] if args[1:] else kwargs.get("is_main_process", True)):
            return saved
        (folder / TRAINING_FILE).unlink(missing_ok=True)  # it was about other weights
        if not (folder / TOKENIZER_CONFIG).exists() and (tokenizer := _original_tokenizer(owner)) is not None:
            tokenizer.save_pretrained(folder)
    if settings_in(folder, CONFIG).get("model_type") in _SUMMARIZERS:
        write_card(folder)
    repo_id = kwargs.get("repo_id") or folder.absolute().name
    if pushes and isinstance(owner, PreTrainedModel):
        repository = Repository(repo_id, **_chosen(kwargs, _REPOSITORY_OPTIONS))
        repository.upload(folder, tags=owner.model_tags or [], **_chosen(kwargs, _COMMIT_OPTIONS))
    elif pushes:  # without any weights that the folder holds
        owner.push_to_hub(repo_id, **_chosen(kwargs, _REPOSITORY_OPTIONS + _COMMIT_OPTIONS))
    return saved


def push_to_hub(_: Any, owner: Any, args: Any, kwargs: dict[str, Any]) -> CommitInfo:
    """For a model, a tokenizer or a pipeline."""
    given = signature(PushToHubMixin.push_to_hub).bind(owner, *args, **kwargs).arguments
    tags = given.get("tags") or []
    tags = [*(getattr(owner, "model_tags", None) or []), *([tags] if isinstance(tags, str) else tags)]
    repository = Repository(given["repo_id"], **_chosen(given, _REPOSITORY_OPTIONS))
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if isinstance(owner, PreTrainedModel):
            _keep_pushed_tokenizer(repository, owner, folder)
        owner.save_pretrained(folder, **_chosen(given, ["max_shard_size"]))
        if isinstance(owner, PreTrainedTokenizerBase):
            _GIVEN_A_TOKENIZER.add(repository.id)
            if repository.card_omits(research_terms(folder)):
                repository.download_model(folder)  # to write its card again
        if not (folder / TOKENIZER_CONFIG).exists():
            logger.warning(
                f'The model goes without its tokenizer. Run tokenizer.push_to_hub("{repository.id}").'
            )
        return repository.upload(folder, tags=tags, **_chosen(given, _COMMIT_OPTIONS))


def _keep_pushed_tokenizer(repository: Repository, model: PreTrainedModel, folder: Path) -> None:
    """The user may just have pushed a changed tokenizer, which the model's original must not replace."""
    tokenizer = repository.tokenizer()
    if tokenizer is None:
        return
    spare_rows = model.config.vocab_size - len(tokenizer)
    labels = len(getattr(tokenizer, "edge_labels", []))
    if not 0 <= spare_rows <= _SPARE_ROWS or labels != getattr(model.config, "num_edge_labels", 0):
        return
    # One of the right size may still be an earlier model's, whose ids stand for other words.
    original = None if repository.id in _GIVEN_A_TOKENIZER else _original_tokenizer(model)
    if original is None or original.get_vocab().items() <= tokenizer.get_vocab().items():
        tokenizer.save_pretrained(folder)


def _original_tokenizer(model: PreTrainedModel) -> PreTrainedTokenizerBase | None:
    try:
        return original_tokenizer(model)
    except (OSError, ValueError) as error:  # the weights are saved, and a training run must go on
        logger.warning(f"The tokenizer that the model was loaded beside cannot be saved with it: {error}")
        return None


def _chosen(options: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: options[name] for name in names if name in options}
