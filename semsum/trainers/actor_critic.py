"""AC-ABS's Algorithm 1, for any sequence-to-sequence model."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import nn
from torch.optim.lr_scheduler import LambdaLR
from transformers import DataCollatorForSeq2Seq, TrainerCallback, TrainerControl
from transformers.utils import logging

from ..evaluation.trainer_metrics import make_compute_metrics
from ..modeling.critic import SummaryCritic
from .actor_critic_arguments import ADADELTA, ActorCriticTrainingArguments
from .budget import TimeBudget
from .models import ModelArguments
from .objectives import Objectives
from .recipe import Recipe, split_recipe
from .rewards import CRITIC, Reward, choose_rewards
from .rollouts import without_dropout
from .run_log import RunLog, critic_warning
from .runs import checkpoint_to_resume, train_and_save
from .summarizer import DataArguments, SummarizerTrainer, trainer_inputs
from .text_collator import TEXT_COLUMNS, TextCollator, without_text
from .updates import Batch, Update

CRITIC_FILE = "critic.safetensors"
_OPTIMIZERS_FILE = "actor_critic_optimizers.pt"
_VALIDATING = {"eval_strategy": "epoch", "predict_with_generate": True}

logger = logging.get_logger("transformers.actor_critic")


class ActorCriticTrainer(SummarizerTrainer):
    """
    Trains by likelihood, and then alternates likelihood with a policy gradient.

    It takes a `Seq2SeqTrainer`'s arguments, and `reward_functions`: your own rewards, by the names that
    `args.rewards` weighs. They see the data's `document` and `references` (or `summary`) columns.
    The Trainer's own step is the likelihood update. The critic's comes before it, and the policy's after.
    """

    def __init__(
        self, *args: Any, reward_functions: Mapping[str, Reward] | None = None, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self._check_setup()
        if self.args.predict_with_generate and self.compute_metrics is None:
            self.compute_metrics: Callable[[Any], dict[str, float]] | None = make_compute_metrics(
                self.processing_class
            )
        self.rewards = choose_rewards(self.args.rewards, reward_functions or {})
        self.critic = self._new_critic() if CRITIC in self.args.rewards else None
        if self.model.name_or_path:
            self._load_critic(self.model.name_or_path)
        given = args[2] if len(args) > 2 else kwargs.get("data_collator")
        collator = given or DataCollatorForSeq2Seq(self.processing_class, self.model)
        self.data_collator = TextCollator(collator, self.processing_class)
        self.run_log = RunLog()
        self.add_callback(_Turns(self))

    def update_critic(self) -> None:
        """Algorithm 1, lines 10 to 14."""
        step = self.state.global_step - self.likelihood_steps
        is_due = self._is_before_policy() or step % self.args.critic_every == 0
        if self.critic is not None and step >= 0 and is_due:
            self._apply("critic", self.objectives.critic_loss)

    def update_policy(self) -> None:
        """Algorithm 1, line 17."""
        if not self._is_before_policy():
            [group] = self.updates["policy"].optimizer.param_groups
            group["lr"] = self.args.policy_learning_rate * self._schedule(self.state.global_step)
            self._apply("policy", self.objectives.policy_loss)

    def _is_before_policy(self) -> bool:
        return self.planned_step() < self.likelihood_steps + self.critic_warmup_steps

    def _apply(self, name: str, loss: Callable[..., torch.Tensor]) -> None:
        batches = [{**batch, **self._prepare_inputs(batch)} for batch in self._batches]
        with without_dropout(self.model):
            norm = self.updates[name].apply(batches, partial(loss, step=self.state.global_step))
        self.run_log.add(f"{name}_grad_norm", norm)

    def log(self, logs: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        if "loss" in logs:
            logs |= self.run_log.report()
            if (warning := critic_warning(logs)) and self.is_world_process_zero():
                logger.warning(f"Step {self.state.global_step}: {warning}")
        super().log(logs, *args, **kwargs)

    # Setting up

    def _check_setup(self) -> None:
        if not isinstance(self.args, ActorCriticTrainingArguments):
            raise ValueError("ActorCriticTrainer needs args=ActorCriticTrainingArguments(...).")
        if self.processing_class is None:
            raise ValueError("ActorCriticTrainer needs the tokenizer, as processing_class.")
        if not self.model.config.is_encoder_decoder:
            raise ValueError(
                f"the actor must be an encoder-decoder, and {self.model.config.model_type} is not."
            )
        if self.is_deepspeed_enabled or self.is_fsdp_enabled:
            raise ValueError("each process needs the whole actor, so DeepSpeed and FSDP are not supported.")
        if self.args.n_gpu > 1:
            raise ValueError(
                "one process sees several GPUs. Use `accelerate launch`, or set CUDA_VISIBLE_DEVICES."
            )

    def _new_critic(self) -> SummaryCritic:
        config, embeddings = self.model.config, self.model.get_input_embeddings()
        source_size = getattr(config, "source_size", config.hidden_size)
        return SummaryCritic(source_size, embeddings.embedding_dim, self.args.critic_hidden_size).to(
            self.args.device
        )

    def set_initial_training_values(self, args: Any, dataloader: Any) -> tuple[int, ...]:
        values = super().set_initial_training_values(args, dataloader)
        steps_per_epoch, max_steps = values[1], values[-1]
        first_phase = math.ceil(args.likelihood_epochs * steps_per_epoch)
        self.likelihood_steps = first_phase if args.actor_critic_epochs else max_steps
        alternating = max_steps - self.likelihood_steps
        warmup = args.critic_warmup_steps if self.critic is not None else 0
        self.critic_warmup_steps = int(warmup if warmup >= 1 else warmup * alternating)
        if args.actor_critic_epochs and alternating <= self.critic_warmup_steps:
            raise ValueError(
                f"the run has {max_steps:,} steps, so none is left for the policy gradient. "
                "Lower likelihood_epochs or critic_warmup_steps, or raise max_steps."
            )
        return values

    @staticmethod
    def get_optimizer_cls_and_kwargs(args: Any, model: nn.Module | None = None) -> tuple[Any, dict[str, Any]]:
        if args.optim == ADADELTA:
            return torch.optim.Adadelta, {"lr": args.learning_rate, "rho": 0.95, "eps": 1e-6}  # the paper's
        return SummarizerTrainer.get_optimizer_cls_and_kwargs(args, model)

    def create_scheduler(self, num_training_steps: int, optimizer: Any = None) -> Any:
        """The usual schedule over both phases, scaled to `alternating_learning_rate` in the second."""
        scheduler = super().create_scheduler(num_training_steps, optimizer)
        if not isinstance(scheduler, LambdaLR):
            raise ValueError(
                "the learning rate must follow the step, as with lr_scheduler_type linear or constant."
            )
        self._schedule = scheduler.lr_lambdas[0]
        ratio = self.args.alternating_learning_rate / (self.args.learning_rate or 1)
        self.lr_scheduler = LambdaLR(
            scheduler.optimizer,
            lambda step: self._schedule(step) * (1 if step < self.likelihood_steps else ratio),
        )
        return self.lr_scheduler

    def _prepare_for_training(
        self, max_steps: int, train_dataloader: Any, resume_from_checkpoint: Any
    ) -> Any:
        wrapped, dataloader = super()._prepare_for_training(
            max_steps, train_dataloader, resume_from_checkpoint
        )
        wrapped_critic = self.critic and self.accelerator.prepare_model(self.critic)
        self.updates = {"policy": self._new_update(wrapped, self.args.policy_learning_rate)}
        if wrapped_critic is not None:
            self.updates["critic"] = self._new_update(wrapped_critic, self.args.critic_learning_rate)
        self.objectives = Objectives(
            actor=self.model,
            wrapped_actor=wrapped,
            critic=self.critic,
            wrapped_critic=wrapped_critic,
            rewards=self.rewards,
            tokenizer=self.processing_class,
            args=self.args,
            accelerator=self.accelerator,
            log=self.run_log,
        )
        if resume_from_checkpoint:
            self._resume(Path(resume_from_checkpoint))
        return wrapped, dataloader

    def _new_update(self, wrapped: nn.Module, rate: float) -> Update:
        """Each objective keeps its own moments, so that its rate alone sets the size of its steps."""
        optimizer_class, settings = self.get_optimizer_cls_and_kwargs(self.args, self.model)
        weights = [weight for weight in wrapped.parameters() if weight.requires_grad]
        optimizer = optimizer_class(weights, **settings | {"lr": rate, "weight_decay": 0.0})
        return Update(wrapped, optimizer, self.accelerator, self.args.max_grad_norm)

    # Batches

    def _set_signature_columns_if_needed(self) -> None:
        super()._set_signature_columns_if_needed()
        self._signature_columns: list[str] = sorted({*self._signature_columns, *TEXT_COLUMNS})

    def _prepare_inputs(self, inputs: Batch) -> Batch:
        return super()._prepare_inputs(without_text(inputs))

    def get_batch_samples(self, *args: Any, **kwargs: Any) -> tuple[list[Batch], Any]:
        self._batches, label_count = super().get_batch_samples(*args, **kwargs)
        return self._batches, label_count

    # Checkpoints

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        if self.critic is not None and self.args.should_save:
            folder = Path(output_dir or self.args.output_dir)
            folder.mkdir(parents=True, exist_ok=True)
            save_file(
                {name: x.to("cpu", copy=True) for name, x in self.critic.state_dict().items()},
                folder / CRITIC_FILE,
            )
        super().save_model(output_dir, _internal_call)

    def _save_optimizer_and_scheduler(self, output_dir: str) -> None:
        super()._save_optimizer_and_scheduler(output_dir)
        if self.args.should_save:
            states = {name: update.state_dict() for name, update in self.updates.items()}
            torch.save(states, Path(output_dir, _OPTIMIZERS_FILE))

    def _resume(self, folder: Path) -> None:
        self._load_critic(folder)
        if (folder / _OPTIMIZERS_FILE).exists():
            states = torch.load(folder / _OPTIMIZERS_FILE, map_location="cpu", weights_only=True)
            for name in states.keys() & self.updates.keys():
                self.updates[name].load_state_dict(states[name])

    def _load_critic(self, folder: str | Path) -> None:
        path = Path(folder, CRITIC_FILE)
        if self.critic is not None and path.is_file():
            weights = load_file(path)
            if (width := len(weights["from_source.bias"])) != self.args.critic_hidden_size:
                raise ValueError(
                    f"{path} needs critic_hidden_size {width}, not {self.args.critic_hidden_size}."
                )
            self.critic.load_state_dict(weights)

    def _load_best_model(self) -> None:
        super()._load_best_model()
        self._load_critic(self.state.best_model_checkpoint)
        if self.state.best_global_step <= self.likelihood_steps < self.state.global_step:
            logger.warning(
                f"No alternating step beat step {self.state.best_global_step} on validation, which is kept."
            )

    def _keep_start_as_best(self) -> None:
        """The Trainer never counts step 0 as a best checkpoint, but a trained start may well be."""
        with torch.random.fork_rng(devices=[]):  # a resumed run skips this, and must shuffle alike
            self._determine_best_metric(self.evaluate(), trial=None)
        self.state.best_model_checkpoint = str(Path(self.args.output_dir, "checkpoint-0"))
        self._save_checkpoint(self.model_wrapped, trial=None)
        self.accelerator.wait_for_everyone()


class _Turns(TrainerCallback):
    """Calls the trainer at the points of the library's loop where Algorithm 1 adds something."""

    def __init__(self, trainer: ActorCriticTrainer) -> None:
        self.trainer = trainer

    def on_train_begin(self, args: Any, state: Any, control: TrainerControl, **_: Any) -> None:
        if args.load_best_model_at_end and state.global_step == self.trainer.likelihood_steps == 0:
            self.trainer._keep_start_as_best()

    def on_step_begin(self, args: Any, state: Any, control: TrainerControl, **_: Any) -> None:
        self.trainer.update_critic()

    def on_optimizer_step(self, args: Any, state: Any, control: TrainerControl, **_: Any) -> None:
        self.trainer.update_policy()

    def on_step_end(self, args: Any, state: Any, control: TrainerControl, **_: Any) -> None:
        """The last likelihood step and the last step of all are always candidates for the best."""
        is_candidate = state.global_step in (self.trainer.likelihood_steps, state.max_steps)
        ends_epoch = state.epoch.is_integer() or state.global_step == state.max_steps
        is_evaluated_anyway = args.eval_strategy == "epoch" and ends_epoch
        if args.load_best_model_at_end and is_candidate and not is_evaluated_anyway:
            control.should_evaluate = True
        if args.load_best_model_at_end and control.should_evaluate:
            control.should_save = True  # a best score without its checkpoint would block every later one
        if state.global_step == state.max_steps and args.logging_strategy != "no":
            control.should_log = True


def train_actor_critic(recipe: Recipe) -> dict[str, Any]:
    defaults: Recipe = {}
    if recipe.get("validation_data"):
        interval = recipe.get("eval_steps") or recipe.get("save_steps")
        by_steps = {"eval_strategy": "steps", "eval_steps": interval, "save_steps": interval}
        defaults = _VALIDATING | (by_steps if interval else {})
    budget, model_arguments, data, arguments = split_recipe(
        defaults | recipe, TimeBudget, ModelArguments, DataArguments, ActorCriticTrainingArguments
    )
    if budget.budget_minutes and (arguments.likelihood_epochs or not arguments.actor_critic_epochs):
        raise ValueError(
            "budget_minutes times the alternating phase alone. Set likelihood_epochs to 0, "
            "and train by likelihood with a recipe of its own."
        )
    choose_rewards(arguments.rewards, {})  # a misspelled name should not wait for the data
    resume = checkpoint_to_resume(arguments, recipe)
    trainer = ActorCriticTrainer(**trainer_inputs(model_arguments, data, arguments))
    budget.attach(trainer)
    return train_and_save(trainer, recipe, resume)
