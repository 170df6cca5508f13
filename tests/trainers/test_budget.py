import json
import shutil

import pytest

from semsum.trainers import budget
from semsum.trainers.summarizer import SummarizerTrainer


@pytest.fixture
def clock(monkeypatch):
    """Each step takes a second, and preparing takes `clock["preparing"]`."""
    clock = {"now": 0.0, "preparing": 10.0}

    def taking(name, seconds):
        method = getattr(SummarizerTrainer, name)

        def timed(*args, **kwargs):
            clock["now"] += seconds()
            return method(*args, **kwargs)

        monkeypatch.setattr(SummarizerTrainer, name, timed)

    taking("training_step", lambda: 1.0)
    taking("get_train_dataloader", lambda: clock["preparing"])
    monkeypatch.setattr(budget, "monotonic", lambda: clock["now"])
    return clock


def logs(folder):
    history = json.loads((folder / "trainer_state.json").read_bytes())["log_history"]
    return [entry for entry in history if "loss" in entry]


@pytest.mark.parametrize("planned_steps", [4, 1000])
def test_the_schedule_spans_the_time_that_preparing_leaves(tiny_recipe, run_recipe, clock, planned_steps):
    settings = {"max_steps": planned_steps, "warmup_steps": 0.25, "logging_steps": 1}
    metrics, folder = run_recipe(tiny_recipe, budget_minutes=0.5, **settings)
    expected = [0.01 * min(step / 5, (20 - step) / 15) for step in range(20)]
    assert [entry["learning_rate"] for entry in logs(folder)] == pytest.approx(expected)
    assert metrics["train_samples_per_second"] == pytest.approx(8 * metrics["train_steps_per_second"], 0.01)


def test_a_resumed_run_takes_only_the_time_that_was_left(tiny_recipe, run_recipe, clock, tmp_path):
    settings = {"budget_minutes": 0.5, "logging_steps": 1, "save_strategy": "steps", "save_steps": 8}
    _, whole = run_recipe(tiny_recipe, **settings)
    shutil.copytree(whole / "checkpoint-8", tmp_path / "cut")
    clock["preparing"] = 100.0
    _, resumed = run_recipe(
        tiny_recipe,
        **settings,
        output_dir=str(tmp_path / "resumed"),
        resume_from_checkpoint=str(tmp_path / "cut"),
    )
    assert len(logs(resumed)) == 20
    assert logs(resumed) == logs(whole)


def test_the_critics_warm_up_keeps_its_share_of_the_time(tiny_recipe, run_recipe, clock):
    settings = {"task": "actor-critic", "likelihood_epochs": 0, "max_steps": 900, "critic_warmup_steps": 675}
    settings |= {"critic_hidden_size": 8, "max_sample_tokens": 3, "logging_steps": 1}
    _, folder = run_recipe(tiny_recipe, budget_minutes=0.3, **settings)
    assert ["policy_grad_norm" in entry for entry in logs(folder)] == [False] * 6 + [True] * 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"budget_minutes": 0}, "budget_minutes must be more than 0"),
        ({"budget_minutes": 0.1}, "preparing the data took 0.17 minutes"),
        ({"budget_minutes": 1, "task": "actor-critic"}, "Set likelihood_epochs to 0"),
    ],
)
def test_a_budget_that_cannot_work_is_refused(tiny_recipe, run_recipe, clock, settings, message):
    with pytest.raises(ValueError, match=message):
        run_recipe(tiny_recipe, **settings)
    assert not (tiny_recipe.parent / "run/model.safetensors").exists()
