"""
Times training: a likelihood step against its matrix products, and an actor-critic step against that.

Steps are the trainer's own, optimizers included, on the sample pairs, in one thread's processor time.
"""

import argparse
import statistics
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import TrainerCallback

from semsum import (
    ACAbsConfig,
    ACAbsForConditionalGeneration,
    ActorCriticTrainer,
    ActorCriticTrainingArguments,
)
from semsum.data import read_examples
from semsum.inference import load_summarizer

PAIRS = Path(__file__).parents[1] / "examples/pairs-train.csv"
PRODUCTS = {torch.ops.aten.mm, torch.ops.aten.addmm, torch.ops.aten.bmm, torch.ops.aten.baddbmm}


class Products(TorchDispatchMode):
    """Records every matrix product with its operands, forward and backward, to run them again alone."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Any, Any]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.overloadpacket in PRODUCTS:
            self.calls.append((func, args))
        return func(*args, **kwargs or {})

    @torch.no_grad()
    def seconds(self) -> float:
        start = time.process_time()
        for func, args in self.calls:
            func(*args)
        return time.process_time() - start


class Clock(TrainerCallback):
    def __init__(self) -> None:
        self.ticks: list[float] = []

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.ticks.append(time.process_time())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="acabs-gigaword")
    parser.add_argument(
        "--paper", action="store_true", help="the paper's size and method, with random weights"
    )
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--baseline", help="by default the trainer's, or the paper's")
    parser.add_argument("--batch-size", type=int, default=64)
    parser.add_argument("--steps", type=int, default=5, help="timed, in each phase")
    parser.add_argument("--profile", action="store_true", help="list the operators of a likelihood step")
    options = parser.parse_args()
    torch.set_num_threads(1)

    summarizer = load_summarizer(options.model, device="cpu")
    model, tokenizer = summarizer.model, summarizer.tokenizer
    model.set_attn_implementation("eager")  # as `semsum train` does on a CPU
    pairs = [tokenizer(row["document"], text_target=row["summary"]) for row in read_examples(str(PAIRS))]
    rows = [pairs[row % len(pairs)] for row in range(options.batch_size)]
    settings: dict[str, Any] = {}
    if options.paper:
        model = ACAbsForConditionalGeneration(ACAbsConfig())
        # Random weights never end a summary, so samples are held to the references' mean length.
        length = round(statistics.mean(len(row["labels"]) for row in rows))
        settings = {
            "optim": "adadelta",
            "baseline": "none",
            "critic_hidden_size": 500,
            "max_sample_tokens": length,
        }
    if options.baseline:
        settings["baseline"] = options.baseline

    clock, products, phase = Clock(), Products(), options.steps + 1  # each phase's first step is left out
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(sys.stderr):
        arguments = ActorCriticTrainingArguments(
            folder,
            likelihood_epochs=phase,
            actor_critic_epochs=phase,
            critic_warmup_steps=0,
            per_device_train_batch_size=len(rows),
            learning_rate=1e-6,
            bf16=options.bf16,
            use_cpu=True,
            save_strategy="no",
            **settings,
        )
        trainer = ActorCriticTrainer(
            model, arguments, None, rows, processing_class=tokenizer, callbacks=[clock]
        )
        trainer.train()
        with products:
            trainer.training_step(model, trainer.data_collator(rows), torch.tensor(1))
        with torch.profiler.profile() as profile:
            trainer.training_step(model, trainer.data_collator(rows), torch.tensor(1))
            trainer.optimizer.step()

    steps = [end - start for start, end in zip(clock.ticks, clock.ticks[1:], strict=False)]
    likelihood, with_critic = statistics.median(steps[: phase - 1]), steps[phase - 1]
    alternating = statistics.median(steps[phase:])
    alternating += max(with_critic - alternating, 0) / arguments.critic_every
    alone = min(products.seconds() for _ in range(2))
    print(f"matrix products alone  {1000 * alone:6.0f} ms")
    print(f"likelihood step        {1000 * likelihood:6.0f} ms, {likelihood / alone:.2f} times its products")
    print(f"actor-critic step      {1000 * alternating:6.0f} ms, {alternating / likelihood:.2f} times that")
    operators = sorted(profile.key_averages(), key=lambda each: -each.self_cpu_time_total)
    total = sum(each.self_cpu_time_total for each in operators)
    for each in operators[:20] if options.profile else ():
        print(f"  {each.key:40}{each.self_cpu_time_total / total:6.1%}")


if __name__ == "__main__":
    main()
