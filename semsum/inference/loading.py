"""Loads the pipeline for a bundled name, a folder or a Hub id."""

import os
from json import JSONDecodeError
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..checkpoints import DEFAULT_MODEL, bundled_names, checkpoint

if TYPE_CHECKING:
    from .pipeline import SummarizationPipeline


def locate_model(model: str | os.PathLike[str] | None) -> str:
    """A folder or a Hub id. What can be neither is refused here, before torch takes seconds to load."""
    if model is None:
        return DEFAULT_MODEL
    model = os.fspath(model)
    if Path(model, "config.json").is_file():
        return model
    if model in bundled_names():
        return checkpoint(model)
    if Path(model).exists():
        raise ValueError(f"{model}: not a model's folder (it has no config.json).")
    organisation, _, name = model.partition("/")
    if not name or "/" in name or not organisation[:1].isalnum():
        raise _unknown(model)
    return model


def load_summarizer(
    model: str | os.PathLike[str] | None = None,
    prompt: str | None = None,
    dtype: Any = None,
    device: Any = None,
    **settings: Any,
) -> "SummarizationPipeline":
    """`settings` are the pipeline's arguments, such as `guards=False`. The default `dtype` is float32."""
    location = locate_model(model)

    from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer
    from transformers.utils import logging

    from ..modeling.checkpoint_format import read_settings
    from .pipeline import SummarizationPipeline

    if Path(location).exists():
        read_settings(Path(location, "config.json"))  # the library does not tell one damage from another
    try:
        config = AutoConfig.from_pretrained(location, trust_remote_code=False)
    except OSError as error:
        if Path(location).exists() or isinstance(error.__context__, JSONDecodeError | UnicodeDecodeError):
            raise
        raise _unknown(location) from None
    if not config.is_encoder_decoder:
        raise ValueError(
            f"{model}: not a summarizer ({config.model_type} is not a sequence-to-sequence model)."
        )
    _check_device(device)
    shows_progress = logging.is_progress_bar_enabled()
    if Path(location).exists():
        logging.disable_progress_bar()
    try:
        network = AutoModelForSeq2SeqLM.from_pretrained(
            location, dtype=dtype or "float32", trust_remote_code=False
        )
        tokenizer = AutoTokenizer.from_pretrained(location, trust_remote_code=False)
    finally:
        if shows_progress:
            logging.enable_progress_bar()
    if device is not None and not isinstance(device, int):
        network.to(device)  # in a distributed run, a pipeline leaves the model where it is
    return SummarizationPipeline(
        model=network, tokenizer=tokenizer, task="summarization", device=device, prompt=prompt, **settings
    )


def _check_device(device: Any) -> None:
    import torch

    try:
        if isinstance(device, str):
            torch.empty(0, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:  # torch raises each, by kind of device
        raise ValueError(f'the device "{device}" cannot be used: {str(error).splitlines()[0]}') from None


def _unknown(model: str) -> ValueError:
    bundled = ", ".join(bundled_names())
    return ValueError(
        f'unknown model "{model}": not a bundled name ({bundled}), a folder, '
        'or an "organisation/name" that the Hub answers for.'
    )
