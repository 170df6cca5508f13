"""Old checkpoints keep their output. Newer and damaged ones are refused by name."""

import json
import re
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoTokenizer, pipeline

import semsum
from semsum.checkpoints import bundled_names
from semsum.cli.main import main
from semsum.modeling.checkpoint_format import FORMAT_VERSION

STORED = Path(__file__).parent / "stored_checkpoints"
CURRENT = STORED / f"format-{FORMAT_VERSION}"
MODELS = ["semsum", "acabs"]
VERSIONED = ["config.json", "tokenizer_config.json"]
FILES = [*VERSIONED, "generation_config.json", "model.safetensors", "tokenizer.json"]
PARSER_FILES = ["parser/config.json", "parser/model.safetensors", "parser/tokenizer.json"]
EACH_FILE = [(model, file) for model in MODELS for file in FILES] + [("semsum", f) for f in PARSER_FILES]
EACH_VERSIONED = [(model, file) for model, file in EACH_FILE if Path(file).name in VERSIONED]
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 12345\n"
DAMAGE = {
    "cut short": lambda content: content[: len(content) - 9],
    "empty": lambda content: b"",
    "damaged": lambda content: b"\xff" * 20 + content[20:],
    "Git LFS pointer": lambda content: POINTER,
}


def load(folder):
    return AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


def edit(path, change):
    settings = json.loads(path.read_bytes())
    change(settings)
    path.write_text(json.dumps(settings))


def assert_stored_output(folder, stored):
    expected = json.loads(stored.with_suffix(".json").read_bytes())
    model, tokenizer = load(folder)
    batch = tokenizer(expected["documents"], padding=True, return_tensors="pt")
    assert {name: tensor.tolist() for name, tensor in batch.items()} == expected["inputs"]
    assert tokenizer.batch_decode(model.generate(**batch), skip_special_tokens=True) == expected["headlines"]
    loss = model(**batch, labels=batch["input_ids"]).loss.item()
    assert loss == pytest.approx(expected["copy_loss"], abs=1e-4)


@pytest.fixture
def folder(name, tmp_path):
    return shutil.copytree(CURRENT / name, tmp_path / name)


@pytest.fixture
def assert_refused(folder, capsys):
    def check(file, cause, library_cause=None):
        def message(cause):
            return f"{re.escape(str(folder / file))}.*{cause}"

        for interface in (load, lambda path: pipeline("summarization", model=str(path))):
            with pytest.raises((OSError, ValueError), match=message(library_cause or cause)):
                interface(folder)
        assert main(["summarize", "--model", str(folder), "--text", "the otters ate clams ."]) == 1
        assert re.search(message(cause), capsys.readouterr().err.splitlines()[-1])

    return check


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_checkpoint_keeps_its_output(version, name):
    stored = STORED / f"format-{version}" / name
    assert_stored_output(stored, stored)


@pytest.mark.parametrize("name", MODELS)
def test_a_checkpoint_that_names_no_version_has_the_first_and_is_saved_with_one(name, tmp_path):
    def forget(settings):
        del settings["format_version"]
        settings.pop("has_parser", None)

    stored = STORED / "format-1" / name
    old = shutil.copytree(stored, tmp_path / "old")
    for path in old.rglob("*.json"):
        if path.name in VERSIONED:
            edit(path, forget)
    assert_stored_output(old, stored)
    for part in load(old):
        part.save_pretrained(tmp_path / "new")
    for file in VERSIONED:
        assert json.loads((tmp_path / "new" / file).read_bytes())["format_version"] == FORMAT_VERSION


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_checkpoint_names_its_version(name):
    for file in ["config.json"] if name == "dm-parser" else VERSIONED:
        assert json.loads(Path(semsum.checkpoint(name), file).read_bytes())["format_version"] >= 1


@pytest.mark.parametrize(("name", "file"), EACH_VERSIONED)
@pytest.mark.parametrize(
    ("version", "cause"),
    [(FORMAT_VERSION + 1, f"format version {FORMAT_VERSION + 1}.*Upgrade semsum"), ("1.0", "whole number")],
)
def test_an_unknown_format_is_refused(file, version, cause, folder, assert_refused):
    edit(folder / file, lambda settings: settings.update(format_version=version))
    assert_refused(file, cause)


@pytest.mark.parametrize(("name", "file"), EACH_FILE)
@pytest.mark.parametrize("cause", DAMAGE)
def test_a_damaged_file_is_named(file, cause, folder, assert_refused):
    (folder / file).write_bytes(DAMAGE[cause]((folder / file).read_bytes()))
    # The Auto classes read config.json before they know that it is ours.
    assert_refused(file, cause, "not a valid JSON file" if file == "config.json" else None)


@pytest.mark.parametrize("name", ["semsum"])
@pytest.mark.parametrize(
    "file", ["generation_config.json", "tokenizer.json", "tokenizer_config.json", "parser", *PARSER_FILES]
)
def test_a_missing_file_is_named(file, folder, assert_refused):
    (folder / file).rename(folder / "elsewhere")
    assert_refused(file, "lacks this file")


@pytest.mark.parametrize("name", ["acabs"])
def test_the_tokenizers_own_class_names_its_damaged_settings(folder):
    (folder / "tokenizer_config.json").write_bytes(POINTER)
    with pytest.raises(ValueError, match=r"tokenizer_config\.json: a Git LFS pointer"):
        semsum.SemSumTokenizer.from_pretrained(folder)


@pytest.mark.parametrize("name", ["acabs"])
@pytest.mark.parametrize("pattern", ["model-00002-*", "*.index.json"])
def test_a_damaged_part_of_sharded_weights_is_named(pattern, folder, assert_refused):
    (folder / "model.safetensors").unlink()
    AutoModel.from_pretrained(CURRENT / "acabs").save_pretrained(folder, max_shard_size="8KB")
    [part] = folder.glob(pattern)
    part.write_bytes(part.read_bytes()[:-9])
    assert_refused(part.name, "cut short")


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("tensor", "cause"), [(None, "are missing"), (torch.zeros(2), "have another shape")])
def test_no_tensor_is_left_random_unless_asked(tensor, cause, folder, assert_refused):
    weights = load_file(folder / "model.safetensors") | {"copy_head.gate.weight": tensor}
    save_file({key: t.clone() for key, t in weights.items() if t is not None}, folder / "model.safetensors")
    assert_refused("model.safetensors", rf"1 {cause} \(copy_head\.gate\.weight\)")
    model = AutoModel.from_pretrained(folder, ignore_mismatched_sizes=True)
    assert model.copy_head.gate.weight.shape == (1, model.config.hidden_size)
    assert torch.equal(model.copy_head.query.weight, weights["copy_head.query.weight"])


@pytest.mark.parametrize("name", ["semsum"])
def test_a_subclass_or_a_changed_config_may_add_tensors_but_hides_no_damage(folder):
    class WithHead(semsum.SemSumForConditionalGeneration):
        def __init__(self, config):
            super().__init__(config)
            self.head = torch.nn.Linear(2, 2)
            self.post_init()

    weights = load_file(folder / "model.safetensors")
    for model in (WithHead.from_pretrained(folder), AutoModel.from_pretrained(folder, graph_layers=3)):
        assert len(model.state_dict()) > len(load(folder)[0].state_dict())
        assert torch.equal(model.copy_head.gate.weight, weights["copy_head.gate.weight"])
    del weights["copy_head.gate.weight"]
    save_file({key: tensor.clone() for key, tensor in weights.items()}, folder / "model.safetensors")
    with pytest.raises(ValueError, match="1 are missing"):
        WithHead.from_pretrained(folder)


@pytest.mark.parametrize("name", ["semsum"])
def test_a_parser_that_lacks_a_tensor_is_refused(folder, tmp_path, capsys):
    path = folder / "parser/model.safetensors"
    save_file({key: t.clone() for key, t in load_file(path).items() if key != "top.bias"}, path)
    (tmp_path / "text.txt").write_text("the otters ate clams .")
    assert main(["parse", str(tmp_path / "text.txt"), "--model", str(path.parent)]) == 1
    assert re.search(r"parser's model\.safetensors.*Missing.*top\.bias", capsys.readouterr().err)


def test_models_and_tokenizers_read_checkpoints_with_the_same_code():
    copies = Path(semsum.__file__).parent.glob("*/checkpoint_format.py")
    first, second = (path.read_bytes() for path in copies)
    assert first == second
