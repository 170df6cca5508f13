"""The settings of `ActorCriticTrainer`."""

import json
import math
from dataclasses import dataclass, field

from .summarizer import SummarizerTrainingArguments

BASELINES = ("none", "self_critical", "leave_one_out")
ADADELTA = "adadelta"
# Others rewrite or shard the weights, so two of them cannot take turns on one model.
_OPTIMIZERS = (ADADELTA, "adamw_torch", "adamw_torch_fused", "adafactor", "adagrad", "rmsprop", "sgd")


@dataclass
class ActorCriticTrainingArguments(SummarizerTrainingArguments):
    """
    `Seq2SeqTrainingArguments`, plus those of the paper's Algorithm 1. `optim` may also be "adadelta".

    Args:
        likelihood_epochs: K1. Set it to 0 to start from a trained model.
        actor_critic_epochs: K2, or 0 for likelihood alone. `max_steps`, if given, ends the run instead.
        critic_every: K3, in steps.
        critic_warmup_steps: The first alternating steps, in which the critic learns at every step and the
            actor does not yet listen. Below 1, a share of the phase. The paper has none.
        rewards: A weight for each reward, or one reward's name.
        baseline: What is subtracted from a sample's reward: nothing ("none", the paper's), the greedy
            summary's ("self_critical"), or the mean of the document's other samples ("leave_one_out").
        num_samples: For each document. By default 1, or 4 with "leave_one_out".
        temperature: Of the policy. Below 1, samples are nearer to what beam search will write.
        alternating_learning_rate: Takes the place of `learning_rate` in the second phase.
        policy_learning_rate: For the policy gradient. By default, the likelihood's.
        critic_learning_rate: Constant. By default 1e-3, or the likelihood's with Adadelta.
        load_best_model_at_end: By default, true for a run that evaluates and saves.
    """

    likelihood_epochs: float = 5.0
    actor_critic_epochs: float = 2.0
    critic_every: int = 50
    critic_warmup_steps: float = 0.1
    critic_hidden_size: int = 256
    rewards: dict[str, float] | str = field(default_factory=lambda: {"critic": 1.0})
    baseline: str = "self_critical"
    num_samples: int | None = None
    max_sample_tokens: int = 48
    temperature: float = 1.0
    alternating_learning_rate: float | None = None
    policy_learning_rate: float | None = None
    critic_learning_rate: float | None = None

    num_train_epochs: float = field(default=0.0, init=False)
    save_strategy: str | None = None
    load_best_model_at_end: bool | None = None

    def __post_init__(self) -> None:
        self._check_counts()
        self._settle_rewards()
        self._settle_best_model()
        self.num_train_epochs = self.likelihood_epochs + self.actor_critic_epochs
        if self.optim not in _OPTIMIZERS:
            raise ValueError(f'optim is one of {", ".join(_OPTIMIZERS)}, not "{self.optim}".')
        is_adadelta = self.optim == ADADELTA
        self.optim: str = "sgd" if is_adadelta else self.optim  # the base class refuses a name that it lacks
        super().__post_init__()
        self.optim = ADADELTA if is_adadelta else self.optim
        if self.alternating_learning_rate is None:
            self.alternating_learning_rate = self.learning_rate
        if self.policy_learning_rate is None:
            self.policy_learning_rate = self.alternating_learning_rate
        if self.critic_learning_rate is None:
            self.critic_learning_rate = self.alternating_learning_rate if is_adadelta else 1e-3

    def _check_counts(self) -> None:
        if self.baseline not in BASELINES:
            raise ValueError(f'baseline is one of {", ".join(BASELINES)}, not "{self.baseline}".')
        compares_samples = self.baseline == "leave_one_out"
        if self.num_samples is None:
            self.num_samples = 4 if compares_samples else 1
        counts = {"critic_every": 1, "critic_hidden_size": 1, "max_sample_tokens": 1}
        for name, least in (counts | {"num_samples": 2 if compares_samples else 1}).items():
            if not isinstance(count := getattr(self, name), int) or count < least:
                raise ValueError(f'{name} must be a whole number of {least} or more, not "{count}".')
        for name in ("likelihood_epochs", "actor_critic_epochs", "critic_warmup_steps"):
            if getattr(self, name) < 0:
                raise ValueError(f"{name} cannot be negative.")
        if not 0 < self.temperature < math.inf:
            raise ValueError(f"temperature must be more than 0, not {self.temperature}.")

    def _settle_rewards(self) -> None:
        if isinstance(self.rewards, str):
            self.rewards = json.loads(self.rewards) if self.rewards.startswith("{") else {self.rewards: 1.0}
        weights = list(self.rewards.values()) if isinstance(self.rewards, dict) else []
        if not any(weights) or not all(isinstance(w, int | float) and math.isfinite(w) for w in weights):
            raise ValueError(f"rewards takes weights, such as {{critic: 1, rouge: 0.5}}, not {self.rewards}.")

    def _settle_best_model(self) -> None:
        """A reward can rise while the summaries get worse, so validation has the last word."""
        evaluates = self.eval_strategy != "no"
        if self.save_strategy is None:
            self.save_strategy = self.eval_strategy if evaluates else "steps"
            if self.eval_strategy == "steps":
                self.save_steps: float = self.eval_steps or self.logging_steps
        if self.load_best_model_at_end is None:
            self.load_best_model_at_end = evaluates and self.save_strategy != "no"
        if self.load_best_model_at_end and self.predict_with_generate:
            self.metric_for_best_model: str | None = self.metric_for_best_model or "rougeL"
