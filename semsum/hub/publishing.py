"""`semsum publish`: checks that a model loads and runs, and makes a clean copy of it to upload."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from ..checkpoints import bundled_names, checkpoint
from ..modeling.checkpoint_format import read_settings
from ..tokenization.configuration_dm_parser import DMParserConfig
from ..tokenization.dm_parser import DMParser
from ..tokenization.graphs import Graph
from .cards import has_own_card
from .files import CARD, CONFIG, TOKENIZER_CONFIG, WEIGHTS, model_files, settings_in
from .results import Result
from .training import TRAINING_FILE

_WORDS = ["Otters", "eat", "clams", "."]


def local_folder(model: str) -> Path:
    if Path(model, CONFIG).is_file():
        return Path(model)
    if model in bundled_names():
        return Path(checkpoint(model))
    bundled = ", ".join(bundled_names())
    raise ValueError(f"{model}: neither a model's folder (with a {CONFIG}) nor a bundled name ({bundled}).")


def read_result(test_set: str, path: Path, folder: Path) -> Result:
    """The scores of the model in `folder`, and never another's, from a file of `semsum evaluate --json`."""
    try:
        systems = read_settings(path)["systems"]
        for system in systems:
            name = system["name"]
            is_model = Path(name, CONFIG).is_file() or name in bundled_names()
            if is_model and local_folder(name).samefile(folder):
                return Result.from_system(test_set, system)
    except (KeyError, TypeError):
        raise ValueError(f"{path}: not the output of `semsum evaluate --json`.") from None
    names = ", ".join(system["name"] for system in systems)
    raise ValueError(f"{path} has scores of {names}, but none of `--model {folder}`.")


@contextmanager
def checked_copy(folder: Path) -> Iterator[Path]:
    """Loading and saving again gives the copy the installed code, and a parser of its own."""
    with TemporaryDirectory() as temporary:
        copy = Path(temporary)
        if read_settings(folder / CONFIG).get("model_type") == DMParserConfig.model_type:
            DMParser(folder).parse_words([_WORDS])
            as_they_are = model_files(folder)
        else:
            _save_summarizer(folder, copy)
            as_they_are = [WEIGHTS]  # half precision stays half
            lora = settings_in(folder, CONFIG).get("lora")
            if lora and lora["revision"]:
                config = settings_in(copy, CONFIG) | {"lora": lora}
                (copy / CONFIG).write_text(json.dumps(config, indent=2), encoding="utf-8")
            elif lora:  # nobody else has the backbone's folder, so the model goes whole
                as_they_are = []
        for name in [*as_they_are, TRAINING_FILE, *[CARD] * has_own_card(folder)]:
            if (folder / name).exists():
                shutil.copyfile(folder / name, copy / name)
        yield copy


def _save_summarizer(folder: Path, copy: Path) -> None:
    config = settings_in(folder, CONFIG)
    if not (folder / TOKENIZER_CONFIG).exists():
        raise ValueError(f"{folder} has no tokenizer. Save it there with tokenizer.save_pretrained().")
    if not config.get("is_encoder_decoder"):
        raise ValueError(f"{folder}: {config.get('model_type')} is neither a summarizer nor a parser.")
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    model, report = AutoModelForSeq2SeqLM.from_pretrained(
        folder, trust_remote_code=False, output_loading_info=True
    )
    if report["missing_keys"]:
        raise ValueError(f"{folder}: the weights lack {', '.join(sorted(report['missing_keys'])[:3])}.")
    rows, labels = model.get_input_embeddings().num_embeddings, len(getattr(tokenizer, "edge_labels", []))
    if len(tokenizer) > rows or labels > config.get("num_edge_labels", labels):
        raise ValueError(f"{folder}: the tokenizer has more tokens or edge labels than the model.")
    needs_graph = labels and tokenizer.parser is None
    graphs = {"graphs": [Graph(_WORDS, [])]} if needs_graph else {}
    inputs = tokenizer([" ".join(_WORDS)], text_target=[_WORDS[0]], return_tensors="pt", **graphs)
    with torch.no_grad():
        if model(**inputs).logits.isnan().any():
            raise ValueError(f"{folder}: the model's output is not a number. Its training may have diverged.")
    tokenizer.save_pretrained(copy)
    model.save_pretrained(copy)
