"""Trains a summarizer by likelihood."""

from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers import (
    DataCollatorForSeq2Seq,
    PreTrainedTokenizerBase,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    set_seed,
)
from transformers.trainer_pt_utils import LengthGroupedSampler

from ..evaluation.registry import choose_metrics
from ..evaluation.trainer_metrics import make_compute_metrics
from ..modeling.copying import IGNORED_LABEL
from .budget import BudgetedTrainer, TimeBudget
from .models import ModelArguments, build_summarizer
from .preparation import Preparation
from .recipe import Recipe, split_recipe
from .runs import checkpoint_to_resume, train_and_save
from .shuffling import length_grouped_sampler
from .sources import parse_sources


@dataclass
class DataArguments:
    train_data: Any  # a file's name, a mapping of `Source`'s fields, or a list of either
    validation_data: Any = None
    document_column: str | None = None
    summary_column: str | None = None
    max_source_length: int = 128
    max_target_length: int = 48
    protocol: str = "default"  # how validation is scored
    cache_dir: str | None = None
    shuffle_graphs: bool = False  # a control: each graph's nodes move to random words
    preparation_class = Preparation

    def preparation(self, tokenizer: PreTrainedTokenizerBase, device: torch.device) -> Preparation:
        lengths = self.max_source_length, self.max_target_length
        return self.preparation_class(tokenizer, *lengths, self.cache_dir, self.shuffle_graphs, device)


@dataclass
class SummarizerTrainingArguments(Seq2SeqTrainingArguments):
    encoder_learning_rate: float | None = None  # a lower rate for a pretrained sentence encoder


class SummarizerTrainer(BudgetedTrainer, Seq2SeqTrainer):
    changes_decoder = True  # so the int8 search must be calibrated anew

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.model_accepts_loss_kwargs = True  # so that labels are counted; `compute_loss` sees to the rest

    def create_optimizer(self, *args: Any, **kwargs: Any) -> torch.optim.Optimizer:
        is_new = self.optimizer is None
        optimizer = super().create_optimizer(*args, **kwargs)
        if is_new and self.args.encoder_learning_rate is not None:
            pretrained: Any = getattr(self.model, "backbone", self.model)
            slow = set(pretrained.get_encoder().parameters())
            for group in list(optimizer.param_groups):
                moved = [weight for weight in group["params"] if weight in slow]
                group["params"] = [weight for weight in group["params"] if weight not in slow]
                optimizer.add_param_group(group | {"params": moved, "lr": self.args.encoder_learning_rate})
        return optimizer

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """A checkpoint holds a tied weight once, and a frozen backbone not at all."""
        unsaved = {*self.model.all_tied_weights_keys, *(self.model._keys_to_ignore_on_save or ())}
        missing = [key for key in load_result.missing_keys if key not in unsaved]
        super()._issue_warnings_after_load(load_result._replace(missing_keys=missing))

    def _get_eval_sampler(self, eval_dataset: Any) -> None:
        """Rows keep their order, as the references do. The library would group them by length."""
        return None

    def evaluation_loop(self, *args: Any, **kwargs: Any) -> Any:
        """Processes repeat rows to fill their last batches, and `Seq2SeqTrainer` would keep the repeats."""
        self.gather_function = self.accelerator.gather_for_metrics
        return super().evaluation_loop(*args, **kwargs)

    def prediction_step(self, *args: Any, **kwargs: Any) -> Any:
        """The library writes its defaults, such as a length of 20, into the model's generation config."""
        generation_config = deepcopy(self.model.generation_config)
        try:
            return super().prediction_step(*args, **kwargs)
        finally:
            self.model.generation_config = generation_config

    def compute_loss(
        self, model: nn.Module, inputs: dict[str, Any], return_outputs: bool = False, **kwargs: Any
    ) -> Any:
        accepted = signature(self.model.forward).parameters
        if "loss_only" in accepted and not return_outputs and self.label_smoother is None:
            inputs = {**inputs, "loss_only": True}
        total = kwargs.get("num_items_in_batch")
        if "num_items_in_batch" in accepted or total is None or return_outputs or self.compute_loss_func:
            return super().compute_loss(model, inputs, return_outputs, **kwargs)
        # A stock model averages over its own batch, whatever is accumulated with it.
        share = (inputs["labels"] != IGNORED_LABEL).sum() / total.flatten()[0]
        processes = self.args.world_size if self.args.average_tokens_across_devices else 1
        return super().compute_loss(model, inputs) * share * processes

    def _get_train_sampler(self, *args: Any, **kwargs: Any) -> Any:
        sampler = super()._get_train_sampler(*args, **kwargs)
        if isinstance(sampler, LengthGroupedSampler):
            # A data set's column is slow to read one row at a time.
            return length_grouped_sampler(self, sampler.lengths[:])
        return sampler


def train_summarizer(recipe: Recipe) -> dict[str, Any]:
    budget, model_arguments, data, arguments = split_recipe(
        recipe, TimeBudget, ModelArguments, DataArguments, SummarizerTrainingArguments
    )
    resume = checkpoint_to_resume(arguments, recipe)
    trainer = SummarizerTrainer(**trainer_inputs(model_arguments, data, arguments))
    budget.attach(trainer)
    return train_and_save(trainer, recipe, resume)


def check_push(arguments: Seq2SeqTrainingArguments, frozen_backbone: str | None) -> None:
    if arguments.push_to_hub and frozen_backbone and Path(frozen_backbone).exists():
        raise ValueError(
            "with lora, a pushed model would need its backbone's folder, which only you have. "
            "Train without push_to_hub, and run `semsum publish`, which uploads the whole model."
        )


def trainer_inputs(
    model_arguments: ModelArguments, data: DataArguments, arguments: Seq2SeqTrainingArguments
) -> dict[str, Any]:
    """The arguments of a `Seq2SeqTrainer`."""
    columns = {"document_column": data.document_column, "summary_column": data.summary_column}
    train_sources = parse_sources(data.train_data, "train_data", split="train", **columns)
    validation_sources = parse_sources(
        data.validation_data or [], "validation_data", split="validation", **columns
    )
    # A mistake should not wait for the parser.
    choose_metrics(None, data.protocol, True)
    check_push(arguments, None if model_arguments.lora is None else model_arguments.backbone)
    for source in [*train_sources, *validation_sources]:
        source.check()

    set_seed(arguments.seed)
    model, tokenizer = build_summarizer(
        model_arguments, train_sources, validation_sources, data.max_source_length, data.max_target_length
    )
    if arguments.use_cpu:
        model.set_attn_implementation("eager")  # the fused kernel's backward pass is very slow on a CPU
    preparation = data.preparation(tokenizer, arguments.device)
    with arguments.main_process_first():
        train_set = preparation.prepare(train_sources, for_training=True)
        validation_set = (
            preparation.prepare(validation_sources, for_training=False) if validation_sources else None
        )
    compute_metrics = None
    if validation_set is not None and arguments.predict_with_generate:
        references, documents = validation_set["references"][:], validation_set["document"][:]
        compute_metrics = make_compute_metrics(tokenizer, references, documents, protocol=data.protocol)
    # On a CPU, each new shape of a bfloat16 product is compiled, so fewer shapes repay some padding.
    is_safe = data.max_source_length % 4 == data.max_target_length % 4 == 0  # or it could pass the positions
    multiple = 4 if arguments.use_cpu and arguments.bf16 and is_safe else None
    return {
        "model": model,
        "args": arguments,
        "train_dataset": train_set,
        "eval_dataset": validation_set,
        "processing_class": tokenizer,
        "data_collator": DataCollatorForSeq2Seq(tokenizer, model, pad_to_multiple_of=multiple),
        "compute_metrics": compute_metrics,
    }
