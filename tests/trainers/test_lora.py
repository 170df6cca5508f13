"""Training low-rank updates of a frozen backbone, and checkpoints that hold only those."""

import json
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import (
    AutoModel,
    AutoTokenizer,
    BartConfig,
    BartForConditionalGeneration,
    T5Config,
    T5ForConditionalGeneration,
)

import semsum
from semsum.hub.publishing import checked_copy
from semsum.inference import load_summarizer
from semsum.trainers.lora import LoraSettings, add_lora
from semsum.trainers.tasks import train as run_task

DOCUMENT = "Acme sold a mine on Monday."
GRAPH = {"graph_hidden_size": 8, "graph_layers": 1}


@pytest.fixture
def kind():
    return "t5"


@pytest.fixture
def backbone(kind, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL, edge_labels=[], bundled_parser=None)
    tokenizer.save_pretrained(tmp_path / "backbone")
    shared = {"vocab_size": len(tokenizer), "d_model": 16, "eos_token_id": 3, "pad_token_id": 0}
    shared["bos_token_id"] = tokenizer.bos_token_id
    torch.manual_seed(0)
    if kind == "t5":
        model = T5ForConditionalGeneration(T5Config(**shared, d_kv=8, d_ff=16, num_layers=1, num_heads=2))
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.shared.weight))  # as in flan-t5
    else:
        sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
        shape = {f"{side}_{key}": size for side in ("encoder", "decoder") for key, size in sizes.items()}
        model = BartForConditionalGeneration(BartConfig(**shared, **shape))
    model.save_pretrained(tmp_path / "backbone")
    return tmp_path / "backbone"


@pytest.fixture
def train(tiny_recipe, run_recipe, backbone):
    settings = {"backbone": str(backbone), "lora": {"r": 2}, "model_config": GRAPH}
    return lambda **overrides: run_recipe(tiny_recipe, **settings | overrides)[1]


@torch.no_grad()
def logits(model):
    tokenizer = AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL)
    return model.eval()(**tokenizer([DOCUMENT], text_target=["Acme sells mine"], return_tensors="pt")).logits


def assert_same_weights(model, other):
    """Logits may differ in the last bit: a product's rounding depends on where a file puts its tensors."""
    torch.testing.assert_close(model.state_dict(), other.state_dict(), atol=0, rtol=0)
    torch.testing.assert_close(logits(model), logits(other))


@pytest.mark.parametrize("kind", ["t5", "bart"])
@pytest.mark.parametrize("loader", [AutoModel, semsum.SemSumForConditionalGeneration])
def test_the_loaded_model_is_the_one_that_peft_ran(loader, backbone, tmp_path):
    model = semsum.SemSumForConditionalGeneration.from_backbone(backbone, num_edge_labels=99, **GRAPH)
    model.generation_config.num_beams = 3
    add_lora(model, str(backbone), LoraSettings(r=2, lora_alpha=6))
    before = logits(model)
    for name, weight in model.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.3)
    model.save_pretrained(tmp_path / "small")

    saved = load_file(tmp_path / "small/model.safetensors")
    assert saved.keys() == {name for name, weight in model.named_parameters() if weight.requires_grad}
    assert all("lora_" in name for name in saved if name.startswith("backbone."))
    loaded = loader.from_pretrained(tmp_path / "small")
    assert not torch.allclose(logits(model), before, atol=1e-2)
    torch.testing.assert_close(logits(loaded), logits(model), atol=1e-4, rtol=1e-4)
    assert (loaded.generation_config.num_beams, loaded.name_or_path) == (3, str(tmp_path / "small"))
    assert loader.from_pretrained(tmp_path / "small", dtype=torch.bfloat16).dtype == torch.bfloat16

    model.save_pretrained(tmp_path / "shards", max_shard_size=2000)
    for folder, options in [
        ("shards", {}),
        ("small", {"dtype": "auto"}),
        ("small", {"config": loaded.config}),
    ]:
        assert_same_weights(loader.from_pretrained(tmp_path / folder, **options), loaded)


@pytest.mark.parametrize("kind", ["t5", "bart"])
def test_new_tokens_leave_the_output_layer_as_it_was(kind, train):
    model = AutoModel.from_pretrained(train())
    before = model.get_output_embeddings().weight.clone()
    embeddings = model.resize_token_embeddings(len(before) + 2, mean_resizing=False)
    after = model.get_output_embeddings().weight
    assert after[:-2].equal(before) and (after is embeddings.weight) == (kind == "bart")
    assert logits(model).shape[-1] == len(after)


def test_a_keyword_head_leaves_the_checkpoint_small(train, pairs_csv, tmp_path):
    start, folder = train(), tmp_path / "head"
    recipe = {"task": "keywords", "model_name_or_path": str(start), "output_dir": str(folder)}
    recipe |= {"train_data": pairs_csv, "cache_dir": str(tmp_path / "cache"), "max_steps": 2}
    with pytest.raises(ValueError, match="backbone's folder"):
        run_task(recipe | {"push_to_hub": True})
    run_task(recipe)
    before, after = (load_file(each / "model.safetensors").keys() for each in (start, folder))
    assert {name.split(".")[0] for name in before ^ after} == {"keyword_head"}
    torch.testing.assert_close(*(logits(AutoModel.from_pretrained(each)) for each in (start, folder)))


def test_a_loaded_model_runs_in_int8_and_is_saved_whole(train, backbone, tmp_path):
    summarizer = load_summarizer(train())
    assert summarizer.is_int8()
    assert summarizer(DOCUMENT)[0]["summary_text"]
    summarizer.save_pretrained(tmp_path / "whole")
    shutil.rmtree(backbone)
    assert_same_weights(AutoModel.from_pretrained(tmp_path / "whole"), summarizer.model)


def test_a_resumed_run_ends_with_the_same_weights(train, tmp_path):
    unbroken = train(save_strategy="steps", save_steps=2)
    resumed = train(output_dir=str(tmp_path / "again"), resume_from_checkpoint=str(unbroken / "checkpoint-2"))
    ours, theirs = (load_file(folder / "model.safetensors") for folder in (unbroken, resumed))
    assert any(weight.any() for name, weight in ours.items() if "lora_B" in name)
    torch.testing.assert_close(ours, theirs)


def test_a_backbone_on_the_users_disk_is_published_inside_the_model(train, backbone):
    folder = train()
    expected = logits(AutoModel.from_pretrained(folder))
    assert str(backbone) not in (folder / "README.md").read_text(encoding="utf-8")
    with checked_copy(folder) as copy:
        shutil.rmtree(backbone)
        assert str(backbone) not in (copy / "config.json").read_text()
        torch.testing.assert_close(logits(AutoModel.from_pretrained(copy)), expected)


def retrain(backbone):
    weights = load_file(backbone / "model.safetensors")
    save_file({name: 2 * x for name, x in weights.items()}, backbone / "model.safetensors")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (shutil.rmtree, "no such folder"),
        (retrain, "have changed since training"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "could not be loaded"),
    ],
)
def test_a_lost_or_changed_backbone_is_named(change, cause, train, backbone):
    folder = train()
    change(backbone)
    with pytest.raises((OSError, ValueError), match=f"needs its backbone, {backbone}, .*{cause}"):
        load_summarizer(folder)


def test_a_backbone_without_safetensors_is_refused_before_training(train, backbone):
    torch.save(load_file(backbone / "model.safetensors"), backbone / "pytorch_model.bin")
    (backbone / "model.safetensors").unlink()
    with pytest.raises(OSError, match=r"model\.safetensors"):
        train()


@pytest.mark.parametrize("part", ["lora_A", "lora_B", "copy_head"])
def test_a_lost_tensor_is_refused(part, train):
    path = train() / "model.safetensors"
    weights = load_file(path)
    lost = next(name for name in weights if part in name)
    save_file({name: x.clone() for name, x in weights.items() if name != lost}, path)
    with pytest.raises(ValueError, match=lost):
        AutoModel.from_pretrained(path.parent)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"backbone": None}, "lora adapts a pretrained backbone"),
        ({"lora": {"lora_alpha": 0}}, "lora_alpha must be more than 0"),
        ({"lora": {"target_modules": "*.q"}}, "nor a regular expression"),
        ({"lora": {"rank": 4}}, 'unknown key "rank"'),
        ({"lora": {"target_modules": ["nonesuch"]}}, "nonesuch"),
        ({"lora": {"target_modules": ["lm_head"]}}, "not backbone.lm_head"),
        ({"push_to_hub": True}, "semsum publish"),
    ],
)
def test_mistakes_are_named(overrides, message, train):
    with pytest.raises(ValueError, match=message):
        train(**overrides)


@pytest.mark.slow
def test_the_bundled_large_model_is_published_small():
    folder = Path(semsum.checkpoint("semsum-gigaword-base"))
    with checked_copy(folder) as copy:
        assert (copy / "model.safetensors").read_bytes() == (folder / "model.safetensors").read_bytes()
        assert json.loads((copy / "config.json").read_bytes())["lora"]["name"] == "google/flan-t5-base"
        assert load_summarizer(copy)(DOCUMENT) == load_summarizer(folder)(DOCUMENT)
