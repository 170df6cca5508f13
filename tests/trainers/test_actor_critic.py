import copy
import logging
from collections import Counter

import pytest
import torch
from safetensors.torch import load_file
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import (
    AutoModel,
    BartConfig,
    BartForConditionalGeneration,
    T5Config,
    T5ForConditionalGeneration,
    TrainerCallback,
)

import semsum
from semsum import ActorCriticTrainer, ActorCriticTrainingArguments
from semsum.evaluation import make_compute_metrics
from semsum.tokenization.graphs import Graph
from semsum.trainers.actor_critic import logger
from semsum.trainers.rollouts import encode, log_probs, random_draws, write_summaries
from semsum.trainers.updates import Update
from semsum.trainers.vocabulary import SPECIAL_TOKENS, count_words

ACTORS = ["acabs", "semsum", "bart", "t5"]
ONLY_POLICY = {"learning_rate": 0.0, "policy_learning_rate": 0.03}


def new_actor(kind, size, dropout=0.0):
    torch.manual_seed(0)
    tokens = {"vocab_size": size, "pad_token_id": 0, "decoder_start_token_id": 2, "eos_token_id": 3}
    if kind == "acabs":
        shape = {"embedding_size": 16, "hidden_size": 16, "dropout": dropout, "use_copy": True}
        return semsum.ACAbsForConditionalGeneration(semsum.ACAbsConfig(**tokens, **shape))
    if kind == "t5":
        shape = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        return T5ForConditionalGeneration(T5Config(**tokens, **shape, dropout_rate=dropout))
    shape = {
        f"{side}_{name}": value
        for side in ("encoder", "decoder")
        for name, value in {"layers": 1, "attention_heads": 2, "ffn_dim": 16}.items()
    }
    config = BartConfig(
        **tokens, **shape, d_model=16, dropout=dropout, init_std=0.2, forced_eos_token_id=None
    )
    if kind == "bart":
        return BartForConditionalGeneration(config)
    return semsum.SemSumForConditionalGeneration(
        semsum.SemSumConfig(config, graph_layers=1, graph_dropout=dropout)
    )


@pytest.fixture
def make_trainer(pairs, tmp_path):
    # Summaries of several lengths, so that a mean of means would differ from the mean.
    texts = [(document, summary + " monday" * (row % 3)) for row, (document, summary) in enumerate(pairs)]

    def make(kind="acabs", dropout=0.0, reward_functions=None, callbacks=None, **settings):
        tokenizer = semsum.SemSumTokenizer(
            tokenizer_object=count_words(sum(texts, ()), 100),
            edge_labels=["ARG1"] * (kind == "semsum"),
            **SPECIAL_TOKENS,
        )
        rows = [
            {
                **tokenizer(document, text_target=summary, graphs=Graph(document.split(), [(1, "ARG1", 0)])),
                "document": document,
                "summary": summary,
            }
            for document, summary in texts
        ]
        defaults = {
            "output_dir": tmp_path / "run",
            "likelihood_epochs": 0,
            "per_device_train_batch_size": 8,
            "learning_rate": 0.01,
            "lr_scheduler_type": "constant",
            "critic_hidden_size": 8,
            "critic_every": 2,
            "max_sample_tokens": 6,
            "save_strategy": "no",
            "logging_steps": 1,
            "disable_tqdm": True,
            "use_cpu": True,
        }
        return ActorCriticTrainer(
            model=new_actor(kind, len(tokenizer), dropout),
            args=ActorCriticTrainingArguments(**defaults | settings),
            train_dataset=rows,
            eval_dataset=rows,
            processing_class=tokenizer,
            compute_metrics=make_compute_metrics(tokenizer) if "predict_with_generate" in settings else None,
            reward_functions=reward_functions,
            callbacks=callbacks,
        )

    return make


@pytest.fixture
def warnings(caplog):
    logger.addHandler(caplog.handler)  # the library's loggers do not pass their records up
    with caplog.at_level(logging.WARNING, logger.name):
        yield caplog
    logger.removeHandler(caplog.handler)


def trained(trainer, **settings):
    trainer.train(**settings)
    return {"actor": trainer.model.state_dict(), "critic": trainer.critic.state_dict()}


def logged(trainer, name):
    return {entry["step"]: entry[name] for entry in trainer.state.log_history if name in entry}


def first_batch(trainer, size):
    return trainer._prepare_inputs(trainer.data_collator(trainer.train_dataset[:size]))


def likes_mill(documents, summaries, references):
    return [float(summary.startswith("mill")) for summary in summaries]


def test_the_updates_come_in_the_order_of_algorithm_1(make_trainer):
    trainer = make_trainer(likelihood_epochs=1, actor_critic_epochs=2, critic_every=4, critic_warmup_steps=2)
    events = []

    def record(optimizer, *_):
        names = {update.optimizer: name[0] for name, update in trainer.updates.items()}
        events.append(names.get(optimizer, "l"))

    with register_optimizer_step_post_hook(record):
        trainer.train()
    assert "".join(events) == "lll" + "cl" * 2 + "lp" * 2 + "clp" + "lp"


def test_the_papers_rates_change_with_the_phase(make_trainer):
    trainer = make_trainer(
        optim="adadelta",
        likelihood_epochs=1,
        actor_critic_epochs=1,
        learning_rate=1.0,
        alternating_learning_rate=0.1,
    )
    trainer.train()
    assert list(logged(trainer, "learning_rate").values()) == [1.0] * 3 + [0.1] * 3
    for update in trainer.updates.values():
        assert [(group["lr"], group["rho"]) for group in update.optimizer.param_groups] == [(0.1, 0.95)]


@pytest.mark.parametrize(
    ("kind", "baseline"),
    [*((kind, "leave_one_out") for kind in ACTORS), ("acabs", "none"), ("acabs", "self_critical")],
)
def test_a_reward_for_one_token_raises_its_probability(make_trainer, kind, baseline):
    settings = {"baseline": baseline, "num_samples": 16, "max_steps": 12, "max_sample_tokens": 2}
    trainer = make_trainer(
        kind, reward_functions={"mill": likes_mill}, rewards="mill", **settings, **ONLY_POLICY
    )

    def probability():
        logits = trainer.model.eval()(**first_batch(trainer, 24)).logits[:, 0]
        return logits.softmax(-1)[:, trainer.processing_class.convert_tokens_to_ids("mill")].mean()

    before = probability()
    trainer.train()
    assert probability() > max(3 * before, 0.3)


def test_the_actor_learns_what_a_trained_critic_rewards(make_trainer):
    settings = {"critic_every": 1000, "critic_learning_rate": 0.02, "baseline": "leave_one_out"}
    trainer = make_trainer(max_steps=25, critic_warmup_steps=8, num_samples=8, **settings, **ONLY_POLICY)
    trainer.train()
    rewards = list(logged(trainer, "reward_critic").values())
    assert min(rewards[-3:]) > 2 * rewards[0]


@pytest.mark.parametrize("kind", ACTORS)
@pytest.mark.parametrize("temperature", [1, 0.5])
def test_rollouts_sample_the_true_policy_whatever_the_generation_config(make_trainer, kind, temperature):
    trainer = make_trainer(kind)
    actor, batch, count = trainer.model.eval(), first_batch(trainer, 1), 4000
    actor.generation_config.update(num_beams=4, no_repeat_ngram_size=1, min_length=5, suppress_tokens=[4, 5])
    with torch.no_grad():
        source = encode(actor, batch).repeat(count)
        samples = write_summaries(actor, source, 3, random_draws(batch, [0], count, 3), temperature)
        scores = log_probs(actor, actor, source, samples, temperature)
    for length in (1, 2, 3):
        starts = list(map(tuple, samples[:, :length].tolist()))
        expected = dict(zip(starts, scores[:, :length].sum(1).exp().tolist(), strict=True))
        for start, seen in Counter(starts).items():
            mean = count * expected[start]
            assert abs(seen - mean) < 5 * mean**0.5 + 4
    assert (samples[:, 0] == samples[:, 1]).any() and (samples[:, 0] == 3).any()


@pytest.mark.parametrize("kind", ACTORS)
def test_greedy_rollouts_are_those_of_generate(make_trainer, kind):
    trainer = make_trainer(kind, likelihood_epochs=4, actor_critic_epochs=0, learning_rate=0.03)
    trainer.train()
    actor, batch = trainer.model.eval(), first_batch(trainer, 24)
    inputs = {name: batch[name] for name in trainer.processing_class.model_input_names}
    ours = write_summaries(actor, encode(actor, batch), 6, None)
    assert ours.clamp_min(0).tolist() == actor.generate(**inputs, max_new_tokens=6)[:, 1:].tolist()


@pytest.mark.parametrize("kind", ACTORS)
def test_accumulation_equals_one_large_batch(make_trainer, kind):
    settings = {"max_steps": 3, "optim": "sgd", "learning_rate": 0.1, "rewards": {"critic": 1, "rouge": 2}}
    large = trained(make_trainer(kind, **settings))
    small = make_trainer(kind, per_device_train_batch_size=2, gradient_accumulation_steps=4, **settings)
    torch.testing.assert_close(trained(small), large)
    assert min(logged(small, "policy_grad_norm").values()) > 0


@pytest.mark.parametrize("killed_at", [2, 3, 4, 7])
def test_a_resumed_run_equals_an_unbroken_one(make_trainer, tmp_path, killed_at):
    settings = {
        "dropout": 0.2,
        "likelihood_epochs": 1,
        "lr_scheduler_type": "linear",
        "alternating_learning_rate": 0.005,
        "train_sampling_strategy": "group_by_length",
    }
    unbroken = trained(make_trainer(save_strategy="steps", save_steps=killed_at, **settings))
    resumed = trained(
        make_trainer(**settings), resume_from_checkpoint=str(tmp_path / f"run/checkpoint-{killed_at}")
    )
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


def test_a_run_from_a_trained_start_resumes_with_its_best_checkpoint(make_trainer, tmp_path):
    settings = {"eval_strategy": "steps", "eval_steps": 2, "save_strategy": None, "save_steps": 2}
    settings |= {"max_steps": 4, "train_sampling_strategy": "group_by_length"}
    unbroken = make_trainer(**settings)
    weights = trained(unbroken)
    resumed = make_trainer(**settings)
    start = str(tmp_path / "run/checkpoint-2")
    torch.testing.assert_close(trained(resumed, resume_from_checkpoint=start), weights, atol=0, rtol=0)
    assert logged(resumed, "eval_loss") == logged(unbroken, "eval_loss")


@pytest.mark.parametrize("kind", ACTORS)
def test_mixed_precision_gives_every_weight_a_finite_policy_gradient(make_trainer, kind):
    trainer = make_trainer(kind, bf16=True, max_steps=2, gradient_accumulation_steps=2, baseline="none")
    trainer.train()
    moments = trainer.updates["policy"].optimizer.state
    assert len(moments) == sum(weight.requires_grad for weight in trainer.model.parameters())
    assert all(state["exp_avg"].isfinite().all() for state in moments.values())


def test_half_precision_scales_each_loss_and_skips_a_step_that_overflows(make_trainer):
    trainer = make_trainer()
    weights = torch.nn.Linear(1, 1, bias=False)
    weights.weight.data.fill_(1.0)
    accelerator = copy.copy(trainer.accelerator)
    accelerator.scaler = object()  # as under fp16, which needs a GPU
    update = Update(weights, torch.optim.SGD(weights.parameters(), lr=1.0), accelerator, max_norm=0)
    for slope, expected in [(0.25, 0.75), (1e38, 0.75)]:
        update.apply([{"labels": [0]}], lambda _, slope=slope: slope * weights.weight.sum())
        assert weights.weight.item() == expected


def test_the_logs_reach_reporters_and_rewards_see_the_real_text(make_trainer, pairs):
    reports, seen = [], []

    class Reporter(TrainerCallback):
        def on_log(self, args, state, control, logs, **_):
            reports.append(dict(logs))

    def spy(documents, summaries, references):
        seen.extend(zip(documents, references, strict=True))
        return [2.0] * len(summaries)

    rewards = {"critic": 1, "rouge": 0.5, "faithfulness": 0.25, "spy": -1}
    make_trainer(max_steps=1, rewards=rewards, reward_functions={"spy": spy}, callbacks=[Reporter()]).train()
    logs = reports[0]
    assert logs["reward"] == pytest.approx(
        sum(weight * logs[f"reward_{name}"] for name, weight in rewards.items())
    )
    assert logs["critic_loss"] == pytest.approx(0.69, abs=0.2) and 1 < logs["entropy"] < 4
    assert {"critic_accuracy", "sample_length", "sample_repetition", "sample_headline"} <= logs.keys()
    assert all(reference.startswith(dict(pairs)[document]) for document, [reference] in seen) and seen


def test_the_logs_show_a_critic_that_wins_outright(make_trainer, warnings):
    trainer = make_trainer(
        max_steps=20, learning_rate=0.0, critic_every=1, critic_learning_rate=0.05, logging_steps=4
    )
    trainer.train()
    assert logged(trainer, "critic_accuracy")[20] > 0.95
    assert "critic wins outright" in warnings.text


def test_when_the_actor_fools_the_critic_the_logs_show_it_and_the_start_is_kept(
    make_trainer, warnings, tmp_path
):
    first = make_trainer(likelihood_epochs=10, actor_critic_epochs=0, learning_rate=0.03)
    start = trained(first)["actor"]
    validation = {"eval_strategy": "steps", "eval_steps": 25, "save_strategy": None, "save_steps": 25}
    trainer = make_trainer(
        max_steps=50,
        baseline="leave_one_out",
        num_samples=8,
        critic_every=1000,
        critic_warmup_steps=0,
        critic_learning_rate=0.0,
        predict_with_generate=True,
        generation_max_length=7,
        save_total_limit=1,
        **validation,
        **ONLY_POLICY,
    )
    trainer.model.load_state_dict(start)
    trainer.critic.classifier.weight.data *= 30  # sure of itself, and never corrected
    torch.testing.assert_close(trained(trainer)["actor"], start)
    assert "fools the critic" in warnings.text and "beat step 0" in warnings.text
    assert logged(trainer, "eval_rougeL")[50] < logged(trainer, "eval_rougeL")[0]
    assert [path.name for path in (tmp_path / "run").glob("checkpoint-*")] == ["checkpoint-0"]


def test_the_end_of_the_likelihood_phase_is_validated(make_trainer):
    trainer = make_trainer(
        likelihood_epochs=1, eval_strategy="steps", eval_steps=5, save_strategy=None, save_steps=5
    )
    trainer.train()
    assert list(logged(trainer, "eval_loss")) == [3, 5, 9]


def test_a_saved_run_hands_on_its_critic(make_trainer, tmp_path):
    first = make_trainer(max_steps=2)
    first.train()
    first.save_model()

    def go_on(width):
        arguments = ActorCriticTrainingArguments(tmp_path / "next", critic_hidden_size=width, use_cpu=True)
        return ActorCriticTrainer(
            AutoModel.from_pretrained(tmp_path / "run"), arguments, processing_class=first.processing_class
        )

    torch.testing.assert_close(go_on(8).critic.state_dict(), first.critic.state_dict())
    assert load_file(tmp_path / "run/critic.safetensors").keys() == first.critic.state_dict().keys()
    with pytest.raises(ValueError, match="needs critic_hidden_size 8, not 9"):
        go_on(9)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"baseline": "mean"}, 'baseline is one of .* not "mean"'),
        ({"baseline": "leave_one_out", "num_samples": 1}, "num_samples must be a whole number of 2"),
        ({"temperature": 0}, "temperature must be more than 0"),
        ({"critic_every": 0}, "critic_every must be"),
        ({"rewards": {"rogue": 1}}, 'Did you mean "rouge"'),
        ({"rewards": {"rouge": "high"}}, "rewards takes weights"),
        ({"rewards": {}}, "rewards takes weights"),
        ({"reward_functions": {"mill": likes_mill}}, '"mill" needs a weight'),
        ({"reward_functions": {"one": lambda *_: [1.0]}, "rewards": "one"}, '"one" must give .* each of 8'),
        ({"reward_functions": {"nan": lambda *_: [float("nan")] * 8}, "rewards": "nan"}, "finite number"),
        ({"likelihood_epochs": 5, "max_steps": 4}, "none is left for the policy gradient"),
        ({"optim": "lomo"}, "optim is one of"),
        ({"lr_scheduler_type": "reduce_lr_on_plateau", "eval_strategy": "epoch"}, "must follow the step"),
    ],
)
def test_a_bad_setting_is_named(make_trainer, settings, cause):
    with pytest.raises(ValueError, match=cause):
        make_trainer(**settings).train()


def test_the_best_evaluation_is_kept_when_it_falls_between_saves(make_trainer, tmp_path):
    intervals = {"eval_strategy": "steps", "eval_steps": 1, "save_strategy": "steps", "save_steps": 100}
    trainer = make_trainer(**intervals, max_steps=4, likelihood_epochs=0, load_best_model_at_end=True)
    scores = iter([1.0, 2.0, 9.0, 3.0, 4.0])
    trainer.args.metric_for_best_model, trainer.args.greater_is_better = "score", True
    trainer.compute_metrics = lambda _: {"score": next(scores)}
    trainer.train()
    assert trainer.state.best_model_checkpoint.endswith("checkpoint-2")


def test_a_short_run_logs_its_rewards_and_scores_by_rouge(make_trainer):
    trainer = make_trainer(max_steps=2, likelihood_epochs=0, logging_steps=500, predict_with_generate=True)
    trainer = ActorCriticTrainer(
        trainer.model,
        trainer.args,
        train_dataset=trainer.train_dataset,
        processing_class=trainer.processing_class,
    )
    trainer.train()
    assert any("reward" in entry for entry in trainer.state.log_history)
    assert "eval_rougeL" in trainer.evaluate(trainer.train_dataset)
