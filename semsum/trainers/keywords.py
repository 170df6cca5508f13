"""Gives a trained SemSUM a new keyword head, and leaves the rest as it is."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import Tensor, nn
from transformers import AutoConfig, AutoTokenizer, BatchEncoding

from ..evaluation.stemmer import stem
from ..inference.loading import locate_model
from ..modeling.configuration_semsum import check_keyword_settings
from ..modeling.modeling_semsum import SemSumForConditionalGeneration
from ..modeling.saving import stored_tensors
from ..tokenization.words import UNKNOWN_WORD
from .actor_critic import CRITIC_FILE
from .budget import TimeBudget
from .models import ModelArguments
from .preparation import Preparation
from .recipe import Recipe, split_recipe
from .runs import checkpoint_to_resume, train_and_save
from .summarizer import (
    DataArguments,
    SummarizerTrainer,
    SummarizerTrainingArguments,
    check_push,
    trainer_inputs,
)

_WORD = re.compile(rf"[^\W_]+|{UNKNOWN_WORD}")


class KeywordPreparation(Preparation):
    """Its `labels` have an entry for each token of the source: whether the summary has that token's word."""

    label_kind = ("keywords",)

    def _labels(self, documents: list[str], encoded: BatchEncoding, summaries: list[str], **_: Any) -> Any:
        return list(map(keyword_labels, documents, summaries, (row.offsets for row in encoded.encodings)))


def keyword_labels(document: str, summary: str, offsets: list[tuple[int, int]]) -> list[int]:
    """Words match as in ROUGE, so "arrested" is a keyword if the summary has "Arrests"."""
    wanted = {stem(word.lower()) for word in _WORD.findall(summary)}
    is_marked = [False] * len(document)
    for word in _WORD.finditer(document):
        is_marked[word.start() : word.end()] = [stem(word[0].lower()) in wanted] * len(word[0])
    return [int(any(is_marked[start:end])) for start, end in offsets]


@dataclass
class KeywordData(DataArguments):
    preparation_class = KeywordPreparation


@dataclass
class KeywordArguments(SummarizerTrainingArguments):
    keyword_head_size: int = 128
    keyword_weight: float = 1.0

    def __post_init__(self) -> None:
        if self.predict_with_generate or self.label_smoothing_factor:
            raise ValueError("the keywords task takes no predict_with_generate or label_smoothing_factor.")
        check_keyword_settings(self.keyword_head_size, self.keyword_weight)
        super().__post_init__()


class KeywordTrainer(SummarizerTrainer):
    changes_decoder = False
    stored: dict[str, Tensor] | None = None  # to save beside the head, in place of the model's other tensors

    def compute_loss(self, model: nn.Module, inputs: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        model.eval()  # the head should see the states that it will see in use
        return super().compute_loss(model, {**inputs, "keywords_only": True}, *args, **kwargs)

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        if self.stored is not None:
            state_dict = self.stored | self.model.keyword_head.state_dict(prefix="keyword_head.")
        super()._save(output_dir, state_dict)


def train_keywords(recipe: Recipe) -> dict[str, Any]:
    budget, model_arguments, data, arguments = split_recipe(
        recipe, TimeBudget, ModelArguments, KeywordData, KeywordArguments
    )
    if not model_arguments.model_name_or_path:
        raise ValueError("the keywords task needs a trained SemSUM model, as model_name_or_path.")
    start = locate_model(model_arguments.model_name_or_path)
    config = AutoConfig.from_pretrained(start, trust_remote_code=False)
    if config.model_type != "semsum":
        raise ValueError(f"a keyword head is for SemSUM models, and {start} is of type {config.model_type}.")
    lora = getattr(config, "lora", None)
    check_push(arguments, lora and lora["name"])
    resume = checkpoint_to_resume(arguments, recipe)
    inputs = trainer_inputs(model_arguments, data, arguments)
    model: SemSumForConditionalGeneration = inputs["model"].requires_grad_(False)
    if model.config.num_edge_labels != config.num_edge_labels:
        raise ValueError(f"the graphs have edge labels that {start} lacks. Train it on such graphs first.")
    # Own graphs or another parser serve this run alone.
    inputs["processing_class"] = AutoTokenizer.from_pretrained(start, trust_remote_code=False)
    model.new_keyword_head(arguments.keyword_head_size, arguments.keyword_weight)
    trainer = KeywordTrainer(**inputs)
    if lora:  # loading merged it into its backbone, so its own tensors are saved again
        model.config.lora, trainer.stored = lora, stored_tensors(start, {})
    if Path(start, CRITIC_FILE).is_file() and arguments.should_save:
        shutil.copy(Path(start, CRITIC_FILE), arguments.output_dir)
    budget.attach(trainer)
    return train_and_save(trainer, recipe, resume)
