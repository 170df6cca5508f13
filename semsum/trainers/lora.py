"""Freezes a pretrained backbone, and trains low-rank updates of its layers through PEFT."""

import re
from dataclasses import dataclass
from pathlib import Path

from transformers import PreTrainedModel
from transformers.utils import CONFIG_NAME, cached_file

from ..modeling.lora import fingerprint


@dataclass
class LoraSettings:
    """Those of PEFT's `LoraConfig` that leave a plain low-rank sum."""

    r: int = 8
    lora_alpha: float = 16
    lora_dropout: float = 0.0
    target_modules: list[str] | str | None = None  # names, or one pattern for a whole name

    def __post_init__(self) -> None:
        if not self.lora_alpha > 0:
            raise ValueError(f"lora_alpha must be more than 0, not {self.lora_alpha}.")
        try:
            re.compile(self.target_modules if isinstance(self.target_modules, str) else "")
        except re.error as error:
            raise ValueError(f"target_modules is neither a list nor a regular expression: {error}.") from None


def add_lora(model: PreTrainedModel, backbone: str, settings: LoraSettings) -> None:
    """From now on the model saves only what is trained, with its backbone's name."""
    from peft import LoraConfig, inject_adapter_in_model
    from peft.tuners.lora import Linear, LoraLayer

    # The updates fit these very weights. The cache names a snapshot's folder after its commit.
    if Path(backbone).exists():
        origin = {"name": str(Path(backbone).resolve()), "fingerprint": fingerprint(model.backbone)}
    else:
        origin = {"name": backbone, "revision": Path(cached_file(backbone, CONFIG_NAME)).parent.name}

    inject_adapter_in_model(LoraConfig(**vars(settings)), model.backbone)
    layers = {name: layer for name, layer in model.named_modules() if isinstance(layer, LoraLayer)}
    for name, layer in layers.items():
        if not isinstance(layer, Linear) or layer is model.get_output_embeddings():
            raise ValueError(f"lora adapts the linear layers inside the encoder and decoder, not {name}.")

    scale = settings.lora_alpha / settings.r
    model.config.lora = {"revision": None, **origin, "scale": scale, "layers": list(layers)}
    trained = {name for name, weight in model.named_parameters() if weight.requires_grad}
    model._keys_to_ignore_on_save = model.state_dict().keys() - trained
