import json
import os
import socket
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from transformers import AutoModel

import semsum
from semsum.cli.main import main
from semsum.trainers.plotting import plot_runs, read_histories
from semsum.trainers.recipe import load_recipe
from semsum.trainers.tasks import train
from semsum.trainers.vocabulary import count_characters

SCRIPTS = Path(__file__).parents[2] / "scripts"
SMALL = {"model_config": {"embedding_size": 16, "hidden_size": 24}, "critic_hidden_size": 8}


@pytest.fixture
def places(tmp_path):
    return {"output_dir": str(tmp_path / "run"), "cache_dir": str(tmp_path / "cache"), "disable_tqdm": True}


@pytest.fixture
def acabs_recipe(places, pairs_csv, tmp_path):
    recipe = {
        **places,
        **SMALL,
        "model_type": "acabs",
        "train_data": pairs_csv,
        "generation": {"max_new_tokens": 6},
        "likelihood_epochs": 1,
        "actor_critic_epochs": 1,
        "critic_every": 2,
        "rewards": {"critic": 1, "rouge": 1},
        "max_sample_tokens": 6,
        "per_device_train_batch_size": 8,
        "optim": "sgd",
        "learning_rate": 0.1,
        "logging_steps": 1,
    }
    (tmp_path / "acabs.yaml").write_text(yaml.safe_dump(recipe))
    return tmp_path / "acabs.yaml"


def test_a_chinese_run_goes_from_the_recipe_to_an_lcsts_score(recipes, places, tmp_path, monkeypatch, capsys):
    rows = [
        {"document": f"记者今天获悉，{city}将在明年{deed}一座{thing}。", "summary": f"{city}{deed}{thing}"}
        for city, deed, thing in product(["青川", "白河", "松江"], ["新建", "关闭"], ["图书馆", "火车站"])
    ]
    for name in ("train", "validation"):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    monkeypatch.setenv("LCSTS", str(tmp_path))
    quicker = {"optim": "adamw_torch", "learning_rate": 0.03, "likelihood_epochs": 60, "eval_strategy": "no"}
    rates = {f"{name}_learning_rate": 1e-4 for name in ("alternating", "policy", "critic")}
    train(load_recipe(recipes / "acabs-lcsts.yaml") | places | SMALL | quicker | rates)
    capsys.readouterr()
    data = str(tmp_path / "validation.jsonl")
    assert main(["evaluate", data, "--model", places["output_dir"], "--protocol", "lcsts", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rouge2"] > 90


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="〓["), min_size=1))
def test_a_character_vocabulary_gives_its_text_back(text):
    vocabulary = count_characters([text], 1000)
    ids = vocabulary.encode(text, add_special_tokens=False).ids
    assert len(ids) == len(text) and vocabulary.decode(ids) == text


def test_the_papers_recipe_runs_and_can_be_plotted(recipes, places, pairs, tmp_path, monkeypatch):
    for name, side in product(["train.{}.txt", "valid.{}.filter.txt"], [0, 1]):
        (tmp_path / name.format(["article", "title"][side])).write_text(
            "\n".join(pair[side] for pair in pairs[:4])
        )
    monkeypatch.setenv("GIGAWORD", str(tmp_path))
    shorter = {"logging_steps": 1, "generation": {"max_new_tokens": 4}}
    metrics = train(load_recipe(recipes / "acabs-paper.yaml") | places | SMALL | shorter)
    assert np.isfinite(metrics["eval_loss"]) and (tmp_path / "run/critic.safetensors").exists()
    figure = plot_runs(read_histories([tmp_path / "run"]), tmp_path / "run.png")
    steps = {axes.get_title(): list(axes.lines[0].get_xdata()) for axes in figure.axes}
    assert steps["Validation ROUGE-1"] == [1, 2, 3, 4, 5, 6, 7] and steps["Reward"] == [6, 7]
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["--model_type", "lstm"], 'model_type is semsum or acabs, not "lstm"'),
        (["--encoder_from", "org/bert"], "model_type acabs takes embeddings_from, not encoder_from"),
        (["--model_config.hiden_size", "8"], 'Did you mean "hidden_size"'),
        (["--rewards", "rogue"], 'Did you mean "rouge"'),
        (["--copy_only", "a"], "need use_copy"),
    ],
)
def test_a_bad_recipe_gets_one_line(acabs_recipe, capsys, overrides, cause):
    assert main(["train", str(acabs_recipe), "--task", "actor-critic", *overrides]) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]


def launch(launchers, script, *words, cwd=None):
    """Runs one `accelerate launch` for each list of flags, as two processes in all. Returns their output."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = str(free.getsockname()[1])
    command = [sys.executable, "-m", "accelerate.commands.launch", "--multi_gpu", "--num_processes", "2"]
    command += ["--main_process_ip", "127.0.0.1", "--main_process_port", port]
    environment = os.environ | {
        "ACCELERATE_USE_CPU": "true",
        "GLOO_SOCKET_IFNAME": "lo",
        "CUDA_VISIBLE_DEVICES": "",
    }
    processes = [
        subprocess.Popen([*command, *flags, script, *words], env=environment, cwd=cwd, stdout=subprocess.PIPE)
        for flags in launchers
    ]
    try:
        outputs = [process.communicate(timeout=600)[0] for process in processes]
    finally:
        for process in processes:
            process.terminate()
    assert [process.returncode for process in processes] == [0] * len(processes)
    return b"".join(outputs).decode()


@pytest.mark.slow
@pytest.mark.parametrize(
    "launchers",
    [[[]], [["--num_machines", "2", "--machine_rank", rank] for rank in "01"]],
    ids=["two processes", "two machines"],
)
def test_every_rank_ends_with_the_weights_of_one_large_batch(acabs_recipe, launchers, tmp_path):
    split = ["--per_device_train_batch_size", "2", "--gradient_accumulation_steps", "2"]
    launch(launchers, Path(__file__).with_name("train_ranks.py"), acabs_recipe, *split)
    first, second = (load_file(tmp_path / f"run/rank-{rank}-of-2.safetensors") for rank in (0, 1))
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    train(load_recipe(acabs_recipe) | {"task": "actor-critic", "output_dir": str(tmp_path / "alone")})
    alone = {
        f"{role}.{name}": weight
        for role, file in {"actor": "model", "critic": "critic"}.items()
        for name, weight in load_file(tmp_path / f"alone/{file}.safetensors").items()
    }
    torch.testing.assert_close(first, alone)


@pytest.mark.slow
def test_the_demonstration_runs_on_two_processes_in_mixed_precision(tmp_path):
    words = ["--cache_dir", tmp_path, "--bf16", "--actor_critic_epochs", "1"]
    output = launch([[]], SCRIPTS / "train_ac.py", *words, cwd=tmp_path)
    assert json.loads(output[output.index("{") :])["eval_rouge1"] > 30
    state = json.loads((tmp_path / "runs/acabs-demo/trainer_state.json").read_text())
    assert state["global_step"] == 2 * 48 / (2 * 8)
    assert any("reward_critic" in entry for entry in state["log_history"])


@pytest.mark.slow
def test_the_bundled_models_recipes(recipes, corpora, places, tmp_path):
    start = str(tmp_path / "start")
    for name, settings in {
        "acabs-gigaword-likelihood": {"output_dir": start},
        "acabs-gigaword": {"model_name_or_path": start, "critic_warmup_steps": 1},
    }.items():
        recipe = load_recipe(recipes / f"{name}.yaml") | places | settings | {"max_steps": 2}
        for source in [*recipe["train_data"], recipe["validation_data"]]:
            source["max_rows"] = 20
        assert np.isfinite(train(recipe)["eval_loss"])
    trained, bundled = map(
        AutoModel.from_pretrained, [places["output_dir"], semsum.checkpoint("acabs-gigaword")]
    )
    assert [weight.shape for weight in trained.parameters()] == [
        weight.shape for weight in bundled.parameters()
    ]
