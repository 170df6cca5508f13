import json
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import constants
from safetensors.torch import load_file, save_file
from transformers import pipeline

import semsum
from semsum.cli.main import main
from semsum.tokenization.dm_parser import DMParser

from .checks import DOCUMENTS, assert_complete_and_clean, card_of, examples_in, load, tokens
from .stand_in import READ_TOKEN, Refusal, Repo

KINDS = pytest.mark.parametrize("kind", ["semsum", "acabs"])


@KINDS
def test_only_the_models_files_go_and_they_load_with_no_flag(kind, hub, tiny, publish, tmp_path):
    folder = tiny(kind)
    for name in ["pairs.csv", "vocab.json", "train.py", ".env", "training_args.bin", "recipe.json"]:
        (folder / name).write_text(f"{tmp_path} private")
    shutil.copytree(folder, folder / "checkpoint-5")
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    result = publish(folder, "org/tiny")
    assert (result.status, result.out) == (0, f"{hub.url}/org/tiny\n")
    assert_complete_and_clean(hub, "org/tiny", kind, tmp_path)
    assert before == {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    assert tokens(*load("org/tiny")) == tokens(*load(folder))
    local = pipeline("summarization", model=str(folder))
    assert pipeline("summarization", model="org/tiny")(DOCUMENTS) == local(DOCUMENTS)


@KINDS
def test_a_bundled_name_goes_with_its_weights_scores_and_terms(kind, hub, publish, tmp_path):
    name = f"{kind}-gigaword"
    assert publish(name, "org/copy").status == 0
    assert_complete_and_clean(hub, "org/copy", kind, tmp_path)
    assert not any(
        semsum.checkpoint(name).encode() in file for file in hub.repos["org/copy"].files().values()
    )
    files, card = hub.repos["org/copy"].files(), card_of(hub, "org/copy")
    assert files["model.safetensors"] == Path(semsum.checkpoint(name), "model.safetensors").read_bytes()
    assert (
        files["summarizer.py"]
        == Path(semsum.__file__).with_name("modeling").joinpath("summarizer.py").read_bytes()
    )
    assert card.data.license_name == "research-only"
    assert {result.metric_type for result in card.data.eval_results} == {"rouge1", "rouge2", "rougeL"}
    assert 'model="org/copy"' in card.text
    assert tokens(*load("org/copy")) == tokens(*load(semsum.checkpoint(name)))


def test_a_parser_is_published_as_a_parser(hub, publish, capsys):
    assert publish("dm-parser", "org/parser").status == 0
    assert DMParser.from_pretrained("org/parser").files == DMParser(semsum.checkpoint("dm-parser")).files
    card = card_of(hub, "org/parser")
    assert (card.data.license_name, card.data.pipeline_tag) == ("research-only", None)
    [example] = examples_in(card)
    exec(example, {})
    assert f"# {capsys.readouterr().out}" in example


def test_a_dry_run_shows_what_would_go_and_needs_no_hub(hub, tiny, publish):
    folder = tiny()
    shown = publish(folder, "org/tiny", "--dry-run")
    assert (shown.status, hub.requests) == (0, [])
    publish(folder, "org/tiny")
    files = hub.repos["org/tiny"].files()
    listing, _, card = shown.out.partition("\n\n")
    sizes = {name: int(size.replace(",", "")) for size, name in map(str.split, listing.splitlines())}
    assert sizes == {name: len(content) for name, content in files.items()}
    assert card == files["README.md"].decode()


def test_private_never_uploads_to_a_public_repository(hub, tiny, publish):
    folder = tiny()
    assert publish(folder, "org/secret", "--private").status == 0
    assert hub.repos["org/secret"].private
    hub.repos["org/open"], hub.blobs = Repo(), {}
    result = publish(folder, "org/open", "--private")
    assert result.status == 1
    assert "is public" in result.error
    assert hub.repos["org/open"].files() == hub.blobs == {}


@pytest.mark.parametrize(
    ("token", "message"),
    [
        ("", "needs a token. Run `hf auth login`"),
        ("hf_x", "refused your token"),
        (READ_TOKEN, "no permission"),
    ],
)
def test_a_missing_or_weak_token_is_explained(token, message, hub, tiny, publish, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", token)
    result = publish(tiny("acabs"), "org/tiny")
    assert (result.status, hub.repos) == (1, {})
    assert result.error.startswith("semsum publish: org/tiny: ")
    assert message in result.error
    assert not token or token not in result.error


@pytest.mark.parametrize("step", ["repos/create", "/tree/", "preupload", "objects/batch", "PUT", "/commit/"])
@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (Refusal(429, "Slow down", {"Retry-After": "30"}), "rate limit is reached. Wait 30 seconds"),
        (None, "connection to the Hub failed"),
    ],
    ids=["rate limit", "broken connection"],
)
def test_a_failure_is_explained_and_a_rerun_completes_the_job(
    step, fault, message, hub, tiny, publish, tmp_path
):
    folder = tiny("acabs")
    hub.faults[step] = fault
    result = publish(folder, "org/tiny")
    assert result.status == 1
    assert message in result.error
    assert hub.repos.get("org/tiny", Repo()).files() == {}

    hub.faults.clear()
    hub.requests.clear()
    assert publish(folder, "org/tiny").status == 0
    assert_complete_and_clean(hub, "org/tiny", "acabs", tmp_path)
    if step == "/commit/":
        assert not any(request.startswith("PUT") for request in hub.requests)


def test_offline_mode_is_explained(tiny, publish, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE is set" in publish(tiny("acabs"), "org/tiny").error


def test_publishing_twice_makes_one_commit(hub, tiny, publish):
    folder = tiny()
    assert [publish(folder, "org/tiny").status for _ in range(2)] == [0, 0]
    assert sum("/commit/" in request for request in hub.requests) == 1


def test_a_new_model_removes_the_old_parser_but_not_the_users_files(hub, tiny, publish):
    publish(tiny("semsum"), "org/tiny")
    repo = hub.repos["org/tiny"]
    repo.commit(repo.files() | {"notes.txt": b"mine"})
    folder = tiny("acabs")
    publish(folder, "org/tiny")
    assert "notes.txt" in repo.files()
    assert not any(name.startswith("parser/") for name in repo.files())
    assert tokens(*load("org/tiny")) == tokens(*load(folder))


def cut_short(folder):
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-9])


def change_weights(change):
    return lambda folder: save_file(
        change(load_file(folder / "model.safetensors")), folder / "model.safetensors"
    )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut_short, "cut short"),
        (lambda folder: cut_short(folder / "parser"), "cut short"),
        (lambda folder: shutil.rmtree(folder / "parser"), "parser"),
        (lambda folder: (folder / "tokenizer_config.json").unlink(), "tokenizer"),
        (lambda folder: (folder / "config.json").unlink(), "neither a model's folder"),
        (change_weights(lambda weights: dict(list(weights.items())[:-1])), "the weights lack"),
        (change_weights(lambda weights: {k: v * torch.nan for k, v in weights.items()}), "not a number"),
    ],
)
def test_a_folder_that_does_not_load_is_refused_before_any_request(damage, message, hub, tiny, publish):
    folder = tiny()
    damage(folder)
    result = publish(folder, "org/tiny")
    assert (result.status, hub.requests) == (1, [])
    assert message in result.error


def test_a_bad_repository_name_is_refused(hub, tiny, publish):
    result = publish(tiny(), 'org/a"b/c', "--dry-run")
    assert result.status == 1
    assert "Repo id" in result.error


def test_an_own_card_in_the_folder_goes_as_it_is(hub, tiny, publish):
    folder = tiny()
    (folder / "README.md").write_bytes(b"# Mine\r\n")
    publish(folder, "org/tiny")
    assert hub.repos["org/tiny"].files()["README.md"] == b"# Mine\r\n"


def test_a_card_that_was_edited_on_the_hub_is_kept(hub, tiny, publish, warnings_logged):
    publish(tiny("semsum"), "org/tiny")
    repo = hub.repos["org/tiny"]
    edited = repo.files()["README.md"].replace(b"## Use", b"## How to use it")
    repo.commit(repo.files() | {"README.md": edited})
    assert publish(tiny("acabs"), "org/tiny").status == 0
    assert repo.files()["README.md"] == edited
    assert "keeps your own README.md" in warnings_logged[0]


@pytest.mark.parametrize("is_local", [True, False])
def test_research_only_weights_never_go_under_an_open_licence(is_local, hub, tiny, publish):
    folder, repo = tiny("acabs"), hub.repos.setdefault("org/tiny", Repo())
    settings = json.loads((folder / "config.json").read_bytes()) | {"research_only": {"theirs": "Some text"}}
    (folder / "config.json").write_text(json.dumps(settings))
    for licence, status in {"mit": 1, "['apache-2.0']": 1, "other": 0}.items():
        card = f"---\nlicense: {licence}\n---\n".encode()  # as the Hub's form for a new repository writes it
        if is_local:
            (folder / "README.md").write_bytes(card)
        else:
            repo.commit({"README.md": card})
        result = publish(folder, "org/tiny")
        assert result.status == status == ("gives the licence" in result.error)
        assert ("model.safetensors" in repo.files()) == (status == 0)


def test_results_come_from_evaluate_and_only_for_that_model(hub, tiny, publish, tmp_path, capsys):
    folder, scores = tiny(), tmp_path / "scores.json"
    pairs = Path(__file__).parents[2] / "examples/pairs-validation.csv"
    main(["evaluate", str(pairs), "--baseline", "lead-8", "--model", str(folder), "--json"])
    scores.write_text(capsys.readouterr().out)
    rouge1 = json.loads(scores.read_text())["systems"][1]["scores"]["rouge1"]

    assert publish(folder, "org/tiny", "--results", f"held-out={scores}").status == 0
    first = card_of(hub, "org/tiny").data.eval_results[0]
    assert (first.dataset_name, first.metric_value) == ("held-out", round(rouge1["mean"], 2))
    assert rouge1["signature"] in first.metric_config
    assert_complete_and_clean(hub, "org/tiny", "semsum", tmp_path)

    assert "but none of" in publish(tiny("acabs"), "org/other", "--results", f"held-out={scores}").error
    assert "not the output" in publish(folder, "org/other", "--results", f"x={folder}/config.json").error
    assert "a test set's name" in publish(folder, "org/other", "--results", f"<b>={scores}").error
