import json
import shutil
from functools import partial

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from transformers import (
    AutoModel,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
    T5Config,
    T5ForConditionalGeneration,
)

import semsum
from semsum.cli.main import main
from semsum.tokenization.dm_parser import DMParser
from semsum.tokenization.graph_formats import format_sdp, read_graphs
from semsum.tokenization.graphs import Graph
from semsum.trainers.recipe import load_recipe
from semsum.trainers.tasks import train

NO_DROPOUT = ["--model_config.graph_dropout", "0", "--model_config.backbone_config.dropout", "0"]


def weights(folder):
    return load_file(folder / "model.safetensors")


def headline(folder, document, **tokenizer_settings):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    ids = AutoModel.from_pretrained(folder).generate(
        **tokenizer(document, return_tensors="pt", **tokenizer_settings)
    )
    return tokenizer.decode(ids[0], skip_special_tokens=True)


def write_graphs(path, pairs, label):
    graphs = [Graph(document.split(), [(1, label, 0), (1, "ARG2", 3)], [1]) for document, _ in pairs]
    path.write_text("".join(format_sdp(graph, number) for number, graph in enumerate(graphs)))
    return graphs


def test_the_command_trains_a_model_that_summarizes(tiny_recipe, pairs_csv, capsys):
    settings = (
        "--max_steps 300 --learning_rate 3e-3 --model_config.backbone_config.init_std 0.2 "
        "--train_sampling_strategy group_by_length --eval_strategy steps --eval_steps 200"
    )
    overrides = [*settings.split(), *NO_DROPOUT, "--predict_with_generate", "--validation_data", pairs_csv]
    assert main(["train", str(tiny_recipe), *overrides]) == 0
    assert json.loads(capsys.readouterr().out)["eval_rouge1"] > 90
    assert "max_length" not in json.loads((tiny_recipe.parent / "run/generation_config.json").read_text())
    assert headline(tiny_recipe.parent / "run", "Corvid sold a mine on Monday .") == "corvid sells mine"


def test_a_resumed_run_equals_an_unbroken_one(tiny_recipe, run_recipe):
    settings = {"max_steps": 6, "save_strategy": "steps", "save_steps": 2, "encoder_learning_rate": 0.001}
    _, folder = run_recipe(tiny_recipe, **settings)
    unbroken = weights(folder)
    # Killed while it wrote its last checkpoint.
    for name in ("config.json", "model.safetensors", "trainer_state.json", "checkpoint-6/trainer_state.json"):
        (folder / name).unlink()
    shutil.rmtree(folder / "checkpoint-2")
    with pytest.raises(ValueError, match=r"unfinished run with other settings \(seed\)"):
        run_recipe(tiny_recipe, **settings, seed=1)
    run_recipe(tiny_recipe, **settings)
    assert not (folder / "checkpoint-2").exists()
    torch.testing.assert_close(weights(folder), unbroken, atol=0, rtol=0)
    with pytest.raises(ValueError, match="already holds a trained model"):
        run_recipe(tiny_recipe, **settings)


def test_accumulation_equals_one_large_batch(tiny_recipe, tmp_path):
    recipe = load_recipe(tiny_recipe, NO_DROPOUT) | {"max_steps": 2, "optim": "sgd"}
    train(recipe | {"output_dir": str(tmp_path / "large")})
    train(recipe | {"per_device_train_batch_size": 2, "gradient_accumulation_steps": 4})
    torch.testing.assert_close(weights(tmp_path / "run"), weights(tmp_path / "large"))


def test_the_users_own_graphs_and_labels(tiny_recipe, run_recipe, pairs, pairs_csv, tmp_path):
    graphs = write_graphs(tmp_path / "own.sdp", pairs, "agent")
    _, folder = run_recipe(tiny_recipe, train_data={"file": pairs_csv, "graphs": str(tmp_path / "own.sdp")})
    tokenizer = AutoTokenizer.from_pretrained(folder)
    [(_, label, _), _] = sorted(tokenizer(pairs[0][0], graphs=graphs[0])["edges"], key=lambda edge: edge[2])
    assert tokenizer.edge_labels[label - 1] == "agent"
    assert AutoModel.from_pretrained(folder).config.num_edge_labels == len(tokenizer.edge_labels)
    with pytest.raises(ValueError, match="no parser"):  # DM graphs would mean nothing to this model
        tokenizer(pairs[0][0])


def test_values_are_read_as_their_keys_declare(tiny_recipe, monkeypatch):
    monkeypatch.chdir(tiny_recipe.parent)
    overrides = [
        "--output_dir",
        "2031",
        "--max_steps",
        "1e0",
        "--model_config.use_copy",
        "no",
        "--generation",
        "{}",
    ]
    assert main(["train", str(tiny_recipe), *overrides]) == 0
    model = AutoModel.from_pretrained("2031")
    assert model.copy_head is None
    assert model.generation_config.max_new_tokens == 48  # max_target_length, not the library's 20


def test_a_warm_start_begins_as_the_pretrained_encoder(tiny_recipe, run_recipe, tiny_bert):
    config = {"graph_hidden_size": 8, "backbone_config": {"decoder_layers": 1}}
    _, folder = run_recipe(
        tiny_recipe, encoder_from=tiny_bert, model_config=config, learning_rate=0, copy_only=r"\d"
    )
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    ours = model.get_encoder()(**tokenizer("Acme sold a mine", return_tensors="pt")).last_hidden_state
    ids = AutoTokenizer.from_pretrained(tiny_bert)("Acme sold a mine", return_tensors="pt")["input_ids"][
        :, 1:
    ]
    theirs = AutoModel.from_pretrained(tiny_bert)(
        ids, position_ids=torch.arange(1, 6)[None]
    ).last_hidden_state
    torch.testing.assert_close(ours, theirs)
    assert set(tokenizer.convert_ids_to_tokens(model.config.copy_only_token_ids)) == {
        "0",
        "@@0",
        "10",
        "1990",
    }


def test_a_pretrained_backbone(tiny_recipe, run_recipe, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL, edge_labels=[], bundled_parser=None)
    tokenizer.save_pretrained(tmp_path / "t5")
    config = T5Config(
        vocab_size=len(tokenizer), d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2, eos_token_id=3
    )
    T5ForConditionalGeneration(config).save_pretrained(tmp_path / "t5")
    metrics, folder = run_recipe(tiny_recipe, backbone=str(tmp_path / "t5"), model_config={})
    assert np.isfinite(metrics["train_loss"])
    assert AutoModel.from_pretrained(folder).config.backbone_config.model_type == "t5"
    assert AutoTokenizer.from_pretrained(folder)("Acme sold a mine")["edges"]


def test_the_stock_trainer_predicts_past_twenty_tokens(pairs, tmp_path):
    tokenizer, model = (
        AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL),
        AutoModel.from_pretrained(semsum.DEFAULT_MODEL),
    )
    model.generation_config.update(min_new_tokens=25, num_beams=1)
    rows = [
        tokenizer(document, text_target=summary + " now" * size)
        for size, (document, summary) in enumerate(pairs[:3])
    ]
    arguments = Seq2SeqTrainingArguments(
        tmp_path, predict_with_generate=True, per_device_eval_batch_size=2, use_cpu=True
    )
    trainer = Seq2SeqTrainer(
        model, arguments, DataCollatorForSeq2Seq(tokenizer, model), processing_class=tokenizer
    )
    output = trainer.predict(rows)
    assert ((output.predictions > tokenizer.eos_token_id).sum(1) >= 24).all()
    assert np.isfinite(output.metrics["test_loss"])


def test_the_finetuning_recipe(recipes, pairs_csv, tmp_path):
    overrides = [
        "--train_data",
        pairs_csv,
        "--output_dir",
        str(tmp_path / "run"),
        "--cache_dir",
        str(tmp_path),
    ]
    assert (
        main(
            [
                "train",
                str(recipes / "finetune.yaml"),
                *overrides,
                "--learning_rate",
                "5e-4",
                "--num_train_epochs",
                "8",
            ]
        )
        == 0
    )
    assert headline(tmp_path / "run", "Corvid sold a mine on Monday .") == "corvid sells mine"


def test_the_papers_recipe(recipes, pairs, tmp_path, monkeypatch):
    for name, side in [
        ("train.article", 0),
        ("train.title", 1),
        ("valid.article.filter", 0),
        ("valid.title.filter", 1),
    ]:
        (tmp_path / f"{name}.txt").write_text("\n".join(pair[side] for pair in pairs))
    monkeypatch.setenv("GIGAWORD", str(tmp_path))
    smaller = {"d_model": 16, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}
    recipe = load_recipe(recipes / "semsum-paper.yaml") | {
        "output_dir": str(tmp_path / "run"),
        "cache_dir": str(tmp_path),
    }
    recipe["model_config"]["backbone_config"] |= smaller
    assert np.isfinite(train(recipe | {"num_train_epochs": 2})["eval_loss"])


def test_the_parsers_recipe(recipes, pairs, pairs_csv, tiny_bert, tmp_path, monkeypatch, run_recipe):
    monkeypatch.setenv("SEMSUM_DATA", "unused")
    write_graphs(tmp_path / "own.sdp", pairs, "agent")
    run = partial(
        run_recipe,
        recipes / "dm-parser.yaml",
        output_dir=str(tmp_path / "run"),
        train_data=str(tmp_path / "own.sdp"),
        validation_data=str(tmp_path / "own.sdp"),
        embeddings_from=tiny_bert,
        model_config={
            "embedding_size": 8,
            "hidden_size": 16,
            "num_hidden_layers": 2,
            "edge_size": 16,
            "label_size": 8,
            "draft_size": 4,
            "valency_loss": 0.5,
        },
        max_steps=60,
        lr_scheduler_kwargs={"num_decay_steps": 40},
        per_device_train_batch_size=8,
        learning_rate=0.02,
        warmup_steps=0,
        eval_strategy="no",
        save_strategy="steps",
        save_steps=25,
    )
    metrics, folder = run()
    assert metrics["eval_f1"] == 100
    _, resumed = run(
        output_dir=str(tmp_path / "resumed"), resume_from_checkpoint=str(folder / "checkpoint-50")
    )
    torch.testing.assert_close(weights(resumed), weights(folder), atol=0, rtol=0)
    assert DMParser(folder).parse([pairs[0][0]]) == [next(read_graphs(tmp_path / "own.sdp"))]

    own = {"train_data": pairs_csv, "parser": str(folder), "cache_dir": str(tmp_path), "max_steps": 1}
    _, tuned = run_recipe(recipes / "finetune.yaml", output_dir=str(tmp_path / "tuned"), **own)
    assert AutoTokenizer.from_pretrained(tuned).parser.files == DMParser(folder).files


@pytest.mark.slow
def test_the_default_models_recipes(recipes, corpora, tmp_path):
    start = {}
    for name in ("semsum-gigaword-likelihood", "semsum-gigaword"):
        output = tmp_path / name
        recipe = load_recipe(recipes / f"{name}.yaml") | start | {"output_dir": str(output), "max_steps": 2}
        for source in [*recipe["train_data"], recipe["validation_data"]]:
            source["max_rows"] = 20
        assert np.isfinite(train(recipe | {"cache_dir": str(tmp_path)})["eval_loss"])
        start = {"model_name_or_path": str(output)}
    trained, bundled = weights(output), load_file(f"{semsum.DEFAULT_MODEL}/model.safetensors")
    assert {name: tensor.shape for name, tensor in trained.items()} == {
        name: tensor.shape for name, tensor in bundled.items()
    }
