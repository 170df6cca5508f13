"""
Checkpoints that hold only what was trained, and name the pretrained backbone that has the rest.

Their `config.lora` has that backbone's `name`, its `revision` on the Hub or else its `fingerprint`, the
`layers` that have a low-rank update, and the updates' `scale`.
"""

import hashlib
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoModelForSeq2SeqLM

# PEFT's names for the two factors of a layer's update.
_DOWN, _UP = ".lora_A.default.weight", ".lora_B.default.weight"
_DOWNLOAD_OPTIONS = ("cache_dir", "local_files_only", "proxies", "token")


@contextmanager
def without_tying_advice() -> Iterator[None]:
    """T5's config claims tied embeddings whatever it is told, so for flan-t5 the library's advice is void."""

    def is_kept(record: logging.LogRecord) -> bool:
        return "we will NOT tie them" not in record.getMessage()

    logger = logging.getLogger("transformers.modeling_utils")
    logger.addFilter(is_kept)
    try:
        yield
    finally:
        logger.removeFilter(is_kept)


def fingerprint(backbone: nn.Module) -> str:
    """Of a sample of every weight."""
    digest = hashlib.sha256()
    for _, weight in sorted(backbone.named_parameters(), key=lambda named: named[0]):
        digest.update(weight.detach().flatten()[:: weight.numel() // 256 | 1].float().cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


@without_tying_advice()
def merged_weights(
    trained: Mapping[str, Tensor], lora: Mapping[str, Any], options: Mapping[str, Any]
) -> dict[str, Tensor]:
    """The whole model's tensors, in float32. The updates are added in, so they cost nothing to run."""
    needs = f"this checkpoint needs its backbone, {lora['name']}"
    if not lora["revision"] and not Path(lora["name"]).is_dir():
        raise OSError(f"{needs}, and there is no such folder. If it moved, edit lora.name in config.json.")
    try:
        backbone = AutoModelForSeq2SeqLM.from_pretrained(
            lora["name"],
            revision=lora["revision"] or "main",
            dtype=torch.float32,
            trust_remote_code=False,
            use_safetensors=True,
            **{key: options[key] for key in _DOWNLOAD_OPTIONS if key in options},
        )
    except (OSError, SafetensorError) as error:
        raise OSError(f"{needs}, which could not be loaded: {error}") from error
    if not lora["revision"] and fingerprint(backbone) != lora["fingerprint"]:
        raise ValueError(f"{needs}, whose weights have changed since training. Restore them.")
    weights = backbone.state_dict(prefix="backbone.")
    for layer in lora["layers"]:
        if missing := {layer + _DOWN, layer + _UP} - trained.keys():
            raise ValueError(f"the checkpoint lacks the tensor {min(missing)}. Copy or download it again.")
        update = trained[layer + _UP].float() @ trained[layer + _DOWN].float()
        weights[f"{layer}.weight"] = weights[f"{layer}.weight"].add(update, alpha=lora["scale"])
    return weights | {name: x.float() for name, x in trained.items() if not name.endswith((_DOWN, _UP))}
