"""Pushing from the stock Trainer, and from `semsum train`."""

import json
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard, snapshot_download
from transformers import (
    AutoModelForSeq2SeqLM,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    TokenizersBackend,
    TrainerCallback,
)

from semsum.cli.main import main

from .checks import DOCUMENTS, assert_complete_and_clean, card_of, load, tokens
from .stand_in import WRITE_TOKEN, Refusal, Repo

ROOT = Path(__file__).parents[2]
KINDS = pytest.mark.parametrize("kind", ["semsum", "acabs"])


def stock_trainer(model, tokenizer, folder, **settings):
    rows = [tokenizer(document, text_target=document[:11]) for document in DOCUMENTS]
    settings = {
        "max_steps": 2,
        "learning_rate": 0.01,
        "hub_model_id": "org/tuned",
        "use_cpu": True,
    } | settings
    arguments = Seq2SeqTrainingArguments(str(folder), disable_tqdm=True, **settings)
    collator = DataCollatorForSeq2Seq(tokenizer, model)
    return Seq2SeqTrainer(model, arguments, collator, train_dataset=rows, processing_class=tokenizer)


@pytest.fixture
def train(tmp_path, capsys):
    def run(*words, recipe="finetune.yaml"):
        paths = {"output_dir": tmp_path / "run", "cache_dir": tmp_path / "cache"}
        paths |= {"train_data": ROOT / "examples/pairs-validation.csv"}
        given = [f"--{key}={value}" for key, value in paths.items()]
        pushing = ["--push_to_hub", "--hub_model_id=org/tuned", "--max_steps=2"]
        status = main(["train", str(ROOT / "recipes" / recipe), *given, *pushing, *map(str, words)])
        return status, capsys.readouterr().err.strip().rpartition("\n")[2]

    return run


@KINDS
def test_the_stock_trainer_pushes_only_complete_and_clean_repositories(kind, hub, tiny, tmp_path):
    model, tokenizer = load(tiny(kind))
    trainer = stock_trainer(
        model, tokenizer, tmp_path / "run", push_to_hub=True, hub_token=WRITE_TOKEN, save_steps=1
    )
    for name in ("pairs.csv", "train.py"):
        (tmp_path / "run" / name).write_text(str(tmp_path))
    trainer.train()
    trainer.push_to_hub(language="en", license="mit", tags="news", dataset="<b>ours</b>")

    assert len(hub.repos["org/tuned"].commits) > 2  # also during training
    assert_complete_and_clean(hub, "org/tuned", kind, tmp_path)
    assert tokens(*load("org/tuned")) == tokens(model, tokenizer)
    card = card_of(hub, "org/tuned")
    assert (card.data.language, card.data.license, card.data.tags) == ("en", "mit", ["semsum", "news"])
    assert "| `learning_rate` | 0.01 |" in card.text
    assert r"Trained on \<b\>ours\</b\>." in card.text


def test_the_stock_trainer_keeps_an_own_card_and_can_push_in_the_background(hub, tiny, tmp_path):
    trainer = stock_trainer(*load(tiny()), tmp_path / "run", hub_private_repo=True)
    (tmp_path / "run/README.md").write_text("# Mine\n")
    trainer.push_to_hub(blocking=False).result()
    assert (
        (tmp_path / "run/README.md").read_bytes()
        == hub.repos["org/tuned"].files()["README.md"]
        == b"# Mine\n"
    )
    assert hub.repos["org/tuned"].private


def test_a_private_run_does_not_start_on_a_public_repository(hub, tiny, tmp_path):
    hub.repos["org/tuned"] = Repo()
    with pytest.raises(ValueError, match="is public"):
        stock_trainer(*load(tiny()), tmp_path / "run", push_to_hub=True, hub_private_repo=True)


@pytest.mark.parametrize(
    ("strategy", "place"), [("checkpoint", "last-checkpoint"), ("all_checkpoints", "checkpoint-1")]
)
def test_a_pushed_checkpoint_resumes_and_holds_no_data_path_or_token(strategy, place, hub, tiny, tmp_path):
    model, tokenizer = load(tiny("acabs"))
    settings = {"push_to_hub": True, "hub_strategy": strategy, "hub_token": WRITE_TOKEN, "save_steps": 1}
    trainer = stock_trainer(model, tokenizer, tmp_path / "run", save_total_limit=1, **settings)

    class Logs(TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            state.log_history.append({"reward": 0.5, "sample_reference": "a private headline"})
            state.best_global_step, state.best_metric = 1, 0.5

    trainer.add_callback(Logs())
    trainer.train()
    for files in hub.repos["org/tuned"].commits.values():
        for secret in (WRITE_TOKEN, tmp_path.name, "a private headline"):
            assert [name for name, content in files.items() if secret.encode() in content] == []

    checkpoint = Path(snapshot_download("org/tuned"), place)
    assert (checkpoint / "optimizer.pt").exists()
    resumed = stock_trainer(*load(checkpoint), tmp_path / "again", max_steps=3)
    resumed.train(resume_from_checkpoint=str(checkpoint))
    assert resumed.state.log_history[0] == {"reward": 0.5}


def test_a_trainer_that_writes_its_own_card_can_push(hub, tiny, tmp_path):
    trainer = stock_trainer(*load(tiny("acabs")), tmp_path / "run")
    trainer.create_model_card = lambda **_: (tmp_path / "run/README.md").write_text("# Mine")
    trainer.push_to_hub()
    assert hub.repos["org/tuned"].files()["README.md"] == b"# Mine"


def test_an_adapter_is_pushed_without_its_bases_path_or_the_runs_files(hub, tiny, tmp_path):
    model, tokenizer = load(tiny("acabs"))
    trainer = stock_trainer(model, tokenizer, tmp_path / "run", hub_token=WRITE_TOKEN)
    trainer.save_model()
    (tmp_path / "run/config.json").unlink()
    trainer.model = torch.nn.Sequential(model)  # stands for a PeftModel, and the files below for its own
    trainer.model.peft_config = {}
    (tmp_path / "run/model.safetensors").rename(tmp_path / "run/adapter_model.safetensors")
    settings = {"base_model_name_or_path": model.name_or_path, "r": 2}
    (tmp_path / "run/adapter_config.json").write_text(json.dumps(settings))
    trainer.save_model = lambda **_: None
    trainer.push_to_hub()
    files = hub.repos["org/tuned"].files()
    assert "adapter_model.safetensors" in files and "training_args.bin" not in files
    assert json.loads(files["adapter_config.json"]) == {"base_model_name_or_path": None, "r": 2}


def test_other_models_in_the_stock_trainer_are_left_to_the_library(tiny, tmp_path):
    model, tokenizer = load(tiny())
    stock = AutoModelForSeq2SeqLM.from_config(model.config.backbone_config)
    stock_trainer(stock, tokenizer, tmp_path / "run").create_model_card()
    assert "generated_from_trainer" in ModelCard.load(tmp_path / "run/README.md").data.tags


def test_a_fine_tuned_default_keeps_the_terms_and_drops_the_scores(hub, train, tmp_path):
    status, _ = train("--hub_token", WRITE_TOKEN, "--validation_data", ROOT / "examples/pairs-validation.csv")
    assert status == 0
    assert_complete_and_clean(hub, "org/tuned", "semsum", tmp_path)
    assert WRITE_TOKEN not in (tmp_path / "run/recipe.json").read_text()
    card = card_of(hub, "org/tuned")
    assert (card.data.license_name, card.data.eval_results) == ("research-only", None)
    assert "- semsum-gigaword: English Gigaword" in card.text
    assert "- dm-parser: Wall Street Journal" in card.text
    assert (
        f"rouge1 {json.loads((tmp_path / 'run/all_results.json').read_text())['eval_rouge1']:.2f}"
        in card.text
    )
    assert "pairs-validation" not in str(card)
    assert (
        json.loads(hub.repos["org/tuned"].files()["config.json"])["calibration"] is None
    )  # the parent's is gone


def test_actor_critic_training_pushes_the_actor_and_names_its_parent(hub, tiny, train, tmp_path):
    hub.add_folder("org/parent", tiny("acabs"))
    words = ["--model_name_or_path=org/parent", "--likelihood_epochs=0", "--validation_data=null"]
    assert train(*words, "--max_source_length=16", "--max_target_length=8", recipe="acabs-demo.yaml")[0] == 0
    assert_complete_and_clean(hub, "org/tuned", "acabs", tmp_path)
    assert card_of(hub, "org/tuned").data.base_model == "org/parent"


def test_a_stock_model_trained_by_a_recipe_is_pushed_without_the_runs_files(
    hub, tiny, train, publish, tmp_path
):
    model, tokenizer = load(tiny())
    AutoModelForSeq2SeqLM.from_config(model.config.backbone_config).save_pretrained(tmp_path / "stock")
    vocabulary = TokenizersBackend(
        tokenizer_object=tokenizer.backend_tokenizer, **tokenizer.special_tokens_map
    )
    vocabulary.save_pretrained(tmp_path / "stock")
    assert (
        train("--model_name_or_path", tmp_path / "stock", "--max_source_length=16", "--max_target_length=8")[
            0
        ]
        == 0
    )
    assert publish(tmp_path / "run", "org/again").status == 0
    expected = {"README.md", "config.json", "generation_config.json", "model.safetensors"}
    for repo in hub.repos.values():
        assert set(repo.files()) == expected | {"tokenizer.json", "tokenizer_config.json"}


def test_a_failed_push_keeps_the_model_and_names_the_command_that_completes_it(
    hub, tiny, train, publish, tmp_path, warnings_logged
):
    hub.faults["/commit/"] = Refusal(503, "Down for maintenance")
    status, error = train("--model_name_or_path", tiny(), "--max_source_length=16", "--max_target_length=8")
    assert status == 1
    assert "A push failed" in warnings_logged[0]
    assert error.endswith(f"semsum publish {tmp_path / 'run'} org/tuned")
    hub.faults.clear()
    assert publish(tmp_path / "run", "org/tuned").status == 0
    assert "2 steps" in card_of(hub, "org/tuned").text
