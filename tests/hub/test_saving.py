"""`save_pretrained` and `push_to_hub`."""

import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from huggingface_hub import ModelCard
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

import semsum

from .checks import DOCUMENTS, assert_complete_and_clean, card_of, examples_in, load, tokens
from .stand_in import WRITE_TOKEN

KINDS = pytest.mark.parametrize("kind", ["semsum", "acabs"])
PUSHES = {
    "model": lambda model, tokenizer, folder: model.push_to_hub("org/tiny"),
    "both": lambda model, tokenizer, folder: [each.push_to_hub("org/tiny") for each in (model, tokenizer)],
    "save": lambda model, tokenizer, folder: model.save_pretrained(
        folder, push_to_hub=True, repo_id="org/tiny"
    ),
    "pipeline": lambda model, tokenizer, folder: pipeline(
        "summarization", model=model, tokenizer=tokenizer
    ).push_to_hub("org/tiny"),
}


@KINDS
@pytest.mark.parametrize("push", PUSHES)
def test_each_way_to_push_gives_a_complete_repository(kind, push, hub, tiny, tmp_path):
    folder, options = tiny(kind), {"token": WRITE_TOKEN, "cache_dir": tmp_path / "cache"}
    model, tokenizer = (auto.from_pretrained(folder, **options) for auto in (AutoModel, AutoTokenizer))
    PUSHES[push](model, tokenizer, tmp_path / "saved")
    assert_complete_and_clean(hub, "org/tiny", kind, tmp_path)
    assert tokens(*load("org/tiny")) == tokens(model, tokenizer)
    assert 'model="org/tiny"' in card_of(hub, "org/tiny").text


@KINDS
def test_a_model_saved_alone_reloads_to_identical_outputs(kind, tiny, tmp_path):
    model, tokenizer = load(tiny(kind))
    model.save_pretrained(tmp_path / "saved", max_shard_size="4KB")
    again, its_tokenizer = load(tmp_path / "saved")
    batch = its_tokenizer(DOCUMENTS, text_target=DOCUMENTS, padding=True, return_tensors="pt")
    assert torch.equal(again(**batch).logits, model(**batch).logits)
    assert tokens(again, its_tokenizer) == tokens(model, tokenizer)


def test_a_model_from_the_hub_brings_the_tokenizer_of_its_revision(hub, tiny, tmp_path):
    model, tokenizer = load(tiny())
    model.push_to_hub("org/tiny", revision="old", tags=["news"])
    load(tiny("acabs"))[0].push_to_hub("org/tiny")
    loaded = AutoModel.from_pretrained("org/tiny", revision="old", token=WRITE_TOKEN)
    loaded.save_pretrained(tmp_path / "saved")
    assert tokens(*load(tmp_path / "saved")) == tokens(model, tokenizer)
    assert "news" in ModelCard(hub.repos["org/tiny"].files("old")["README.md"].decode()).data.tags
    assert WRITE_TOKEN.encode() not in pickle.dumps(loaded)


def test_a_pull_request_leaves_main_alone(hub, tiny):
    load(tiny())[0].push_to_hub("org/tiny", create_pr=True, private=True)
    repo = hub.repos["org/tiny"]
    assert repo.private and not repo.files() and "config.json" in repo.files("refs/pr/1")


def test_shards_replace_a_single_file_on_the_hub(hub, tiny):
    model, _ = load(tiny("acabs"))
    model.push_to_hub("org/tiny")
    model.get_input_embeddings().weight.data.add_(1)
    model.push_to_hub("org/tiny", max_shard_size="4KB")
    assert torch.equal(load("org/tiny")[0].get_input_embeddings().weight, model.get_input_embeddings().weight)


def test_the_users_tokenizer_wins_in_either_order(hub, tiny, tmp_path):
    model, tokenizer = load(tiny())
    tokenizer.model_max_length = 11
    for name, order in {"first": (tokenizer, model), "last": (model, tokenizer)}.items():
        for each in order:
            each.save_pretrained(tmp_path / name)
            each.push_to_hub(f"org/{name}")
        assert load(tmp_path / name)[1].model_max_length == load(f"org/{name}")[1].model_max_length == 11


def test_an_earlier_models_vocabulary_of_the_same_size_is_replaced(hub, tiny):
    folder = tiny("acabs")
    load(folder)[0].push_to_hub("org/retrained")
    settings = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary = settings["model"]["vocab"]
    first, second = list(vocabulary)[-2:]
    vocabulary[first], vocabulary[second] = vocabulary[second], vocabulary[first]
    (folder / "tokenizer.json").write_text(json.dumps(settings))
    load(folder)[0].push_to_hub("org/retrained")
    assert load("org/retrained")[1].get_vocab() == vocabulary


def test_a_push_without_loadable_weights_keeps_the_earlier_ones(hub, tiny, tmp_path):
    model, _ = load(tiny("acabs"))
    model.push_to_hub("org/tiny")
    with pytest.raises(ValueError, match="nothing was uploaded"):
        model.save_pretrained(tmp_path / "saved", variant="fp16", push_to_hub=True, repo_id="org/tiny")
    assert "model.safetensors" in hub.repos["org/tiny"].files()


def test_a_tokenizer_pushed_from_a_models_folder_takes_no_weights_along(hub, tiny):
    folder = tiny("acabs")
    load(folder)[1].save_pretrained(folder, push_to_hub=True, repo_id="org/vocabulary")
    files = hub.repos["org/vocabulary"].files()
    assert "tokenizer.json" in files and "model.safetensors" not in files


def test_a_research_only_parser_pushed_after_the_model_reaches_the_card(hub, tiny):
    model, tokenizer = load(tiny())
    model.push_to_hub("org/tiny")
    before = hub.repos["org/tiny"].files()
    settings = json.loads(tokenizer.parser.files["config.json"]) | {"research_only": {"theirs": "Some text"}}
    tokenizer.parser.files["config.json"] = json.dumps(settings).encode()
    tokenizer.push_to_hub("org/tiny")
    assert card_of(hub, "org/tiny").data.license_name == "research-only"
    changed = {name for name, _ in before.items() - hub.repos["org/tiny"].files().items()}
    assert changed - {"tokenizer_config.json"} == {"README.md", "parser/config.json"}


def test_a_tokenizer_without_a_parser_does_not_pick_up_an_earlier_one(hub, tiny, tmp_path):
    model, tokenizer = load(tiny())
    tokenizer.parser = None
    for each in (model, tokenizer):
        each.save_pretrained(tmp_path / "saved")
        each.push_to_hub("org/tiny")
    assert load(tmp_path / "saved")[1].parser is None
    assert not any(name.startswith("parser/") for name in hub.repos["org/tiny"].files())


def test_a_tokenizer_that_no_longer_fits_is_left_out(hub, tiny, warnings_logged):
    model, tokenizer = load(tiny())
    model.resize_edge_labels(len(tokenizer.edge_labels) + 1)
    model.push_to_hub("org/tiny")
    assert "tokenizer.json" not in hub.repos["org/tiny"].files()
    assert 'tokenizer.push_to_hub("org/tiny")' in warnings_logged[0]


def test_saving_does_not_need_the_original_folder(hub, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tiny().parents[1])
    model, _ = load(f"{tmp_path.name}/semsum")
    shutil.rmtree(tmp_path / "semsum")
    model.save_pretrained(tmp_path / "saved")
    assert (tmp_path / "saved/model.safetensors").exists()
    assert hub.requests == []  # a lost relative path is no Hub id


def test_a_backbones_local_path_is_not_saved(tiny, tmp_path):
    config = load(tiny())[0].config.backbone_config
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(tmp_path / "backbone")
    model = semsum.SemSumForConditionalGeneration.from_backbone(
        str(tmp_path / "backbone"), graph_encoder="none"
    )
    model.save_pretrained(tmp_path / "saved")
    assert not any(str(tmp_path).encode() in file.read_bytes() for file in (tmp_path / "saved").iterdir())


@pytest.mark.parametrize(
    "edit", [lambda card: b"# Mine\n", lambda card: card + b"Thanks.\n", lambda card: b""]
)
def test_an_own_or_edited_card_is_never_overwritten(edit, hub, tiny, tmp_path):
    model, tokenizer = load(tiny())
    model.save_pretrained(tmp_path / "saved")
    card = tmp_path / "saved/README.md"
    card.write_bytes(mine := edit(card.read_bytes()))
    for each in (model, tokenizer):
        each.save_pretrained(tmp_path / "saved", push_to_hub=True, repo_id="org/tiny")
    assert card.read_bytes() == hub.repos["org/tiny"].files()["README.md"] == mine


def test_published_models_load_where_semsum_cannot_be_imported(hub, tiny, tmp_path):
    """From the Hub, through their cards' example, and again after being saved there."""
    models = {f"org/{kind}": load(tiny(kind)) for kind in ("semsum", "acabs")}
    for repo_id, (model, _) in models.items():
        model.push_to_hub(repo_id)
    examples = {repo_id: examples_in(card_of(hub, repo_id))[1] for repo_id in models}
    code = """if True:
        import json, sys
        sys.modules["semsum"] = None
        examples, documents = json.load(sys.stdin)
        found = {}
        for repo_id, example in examples.items():
            exec(example)
            first = model.generate(**tokenizer(documents, padding=True, return_tensors="pt")).tolist()
            model.save_pretrained(folder := repo_id.replace("/", "-"))
            tokenizer.save_pretrained(folder)
            exec(example.replace(repo_id, folder))
            second = model.generate(**tokenizer(documents, padding=True, return_tensors="pt")).tolist()
            found[repo_id] = [first, second]
        print(json.dumps(found))
    """
    result = subprocess.run(
        [sys.executable, "-c", code],
        input=json.dumps([examples, DOCUMENTS]),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout.splitlines()[-1])
    assert found == {repo_id: [tokens(*pair)] * 2 for repo_id, pair in models.items()}


def test_the_models_and_the_tokenizers_code_can_share_a_folder():
    package = Path(semsum.__file__).parent
    for file in package.glob("modeling/[!_]*.py"):
        namesake = package / "tokenization" / file.name
        assert not namesake.exists() or namesake.read_bytes() == file.read_bytes()
