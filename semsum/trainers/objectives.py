"""The two losses that the alternating phase adds to likelihood. Equation numbers are AC-ABS's."""

from dataclasses import dataclass
from typing import Any

import torch
from accelerate import Accelerator
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from ..evaluation import Defects
from ..evaluation.trainer_metrics import decode
from ..modeling.copying import IGNORED_LABEL
from ..modeling.critic import GENERATED, HUMAN, human_probability
from .rewards import CRITIC, Reward, checked_scores, leave_one_out
from .rollouts import Encoded, encode, log_probs, random_draws, write_summaries
from .run_log import RunLog
from .updates import Batch

# The critic must not be trained on the very samples that it then rewards.
_FOR_CRITIC, _FOR_POLICY = 0, 1


@dataclass
class Objectives:
    """Each loss is summed over a batch's documents. `wrapped_actor` and `wrapped_critic` share gradients."""

    actor: PreTrainedModel
    wrapped_actor: nn.Module
    critic: nn.Module | None
    wrapped_critic: nn.Module | None
    rewards: dict[str, Reward]
    tokenizer: PreTrainedTokenizerBase
    args: Any  # ActorCriticTrainingArguments, with its defaults settled
    accelerator: Accelerator
    log: RunLog

    def critic_loss(self, batch: Batch, step: int) -> Tensor:
        """Algorithm 1, lines 11 to 13: each reference against one sample."""
        with torch.no_grad():
            source = self._encode(batch)
        samples = self._write(source, self._draws(batch, step, _FOR_CRITIC, 1))
        both = nn.utils.rnn.pad_sequence([*batch["labels"], *samples], True, IGNORED_LABEL)
        classes = torch.tensor([HUMAN, GENERATED], device=both.device).repeat_interleave(len(samples))
        logits = self._judge(self.wrapped_critic, source.pooled().repeat(2, 1), both)
        losses = functional.cross_entropy(logits, classes, reduction="none")  # J(phi) of eq. 16
        self.log.add("critic_loss", losses.tolist())
        self.log.add("critic_accuracy", (logits.argmax(-1) == classes).tolist())
        self.log.add("critic_reference_score", human_probability(logits[: len(samples)]).tolist())
        return losses.sum() / 2

    def policy_loss(self, batch: Batch, step: int) -> Tensor:
        """Its gradient is minus that of eq. 18, with a baseline taken from the reward."""
        count = self.args.num_samples
        source = self._encode(batch)  # once, for the rollouts and for the gradient
        repeated = source.repeat(count)
        samples = self._write(repeated, self._draws(batch, step, _FOR_POLICY, count))
        rewards = self._reward(batch, repeated, samples, is_logged=True).view(-1, count)
        if self.args.baseline == "self_critical":
            advantages = rewards - self._reward(batch, source, self._write(source, None))[:, None]
        elif self.args.baseline == "leave_one_out":
            advantages = rewards - leave_one_out(rewards)
        else:
            advantages = rewards
        scores = log_probs(self.wrapped_actor, self.actor, repeated, samples, self.args.temperature)
        self.log.add("advantage_size", advantages.abs().tolist())
        self.log.add("entropy", (-scores[samples != IGNORED_LABEL]).tolist())
        return -(advantages.flatten() * scores.sum(1)).sum() / count

    @torch.no_grad()
    def _reward(self, batch: Batch, source: Encoded, ids: Tensor, is_logged: bool = False) -> Tensor:
        """The weighted sum of the rewards. `ids` may hold several summaries for each document in turn."""
        scores = {}
        if self.critic is not None:
            scores[CRITIC] = human_probability(self._judge(self.critic, source.pooled(), ids))
        count = len(ids) // len(batch["labels"])
        documents = [document for document in batch["document"] for _ in range(count)]
        references = [row for row in batch["references"] for _ in range(count)]
        summaries = decode(self.tokenizer, ids.cpu())
        for name, reward in self.rewards.items():
            scores[name] = checked_scores(name, reward(documents, summaries, references), len(ids)).to(
                ids.device
            )
        total = torch.stack([self.args.rewards[name] * values for name, values in scores.items()]).sum(0)
        if is_logged:
            self.log.add("reward", total.tolist())
            for name, values in scores.items():
                self.log.add(f"reward_{name}", values.tolist())
            for name, rows in Defects()(summaries).items():
                self.log.add(f"sample_{name}", rows)
            self.log.show(summaries, references)
        return total

    def _judge(self, critic: Any, sources: Tensor, ids: Tensor) -> Tensor:
        return critic(sources, self.actor.get_input_embeddings()(ids.clamp_min(0)), ids != IGNORED_LABEL)

    def _draws(self, batch: Batch, step: int, purpose: int, count: int) -> Tensor:
        return random_draws(batch, [self.args.seed, step, purpose], count, self.args.max_sample_tokens)

    # Each has its own autocast: weights that were cast without gradients must not be reused with them.
    def _encode(self, batch: Batch) -> Encoded:
        with self.accelerator.autocast():
            return encode(self.actor, batch)

    def _write(self, source: Encoded, draws: Tensor | None) -> Tensor:
        with self.accelerator.autocast():
            steps = self.args.max_sample_tokens
            return write_summaries(self.actor, source, steps, draws, self.args.temperature)
