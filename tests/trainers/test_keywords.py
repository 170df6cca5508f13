"""The task that trains only a keyword head."""

import itertools

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoTokenizer

import semsum
from semsum.inference import load_summarizer
from semsum.inference.calibration import Calibration
from semsum.tokenization.graph_formats import format_sdp
from semsum.tokenization.graphs import Graph
from semsum.trainers.keywords import keyword_labels
from semsum.trainers.tasks import train


@pytest.fixture
def add_head(pairs_csv, tmp_path):
    def add(start, **overrides):
        recipe = {"task": "keywords", "model_name_or_path": str(start), "output_dir": str(tmp_path / "head")}
        recipe |= {"train_data": pairs_csv, "cache_dir": str(tmp_path / "cache"), "keyword_head_size": 16}
        recipe |= {"max_steps": 2, "learning_rate": 0.03, "save_strategy": "no", "disable_tqdm": True}
        return train(recipe | overrides), tmp_path / "head"

    return add


def test_a_token_is_a_keyword_if_the_summary_has_its_words_stem():
    document = "Police arrested O'Dwyer, 41, in Łódź."
    pieces = ["", "Police", " arrest", "ed", " O", "'", "Dwyer", ",", " 41", ",", " in", " Łó", "dź", "."]
    ends = [len("".join(pieces[:count])) for count in range(len(pieces) + 1)]
    labels = keyword_labels(document, "ŁÓDŹ police arrests o'dwyer, 14.", list(itertools.pairwise(ends)))
    marked = [piece for piece, label in zip(pieces, labels, strict=True) if label]
    assert marked == ["Police", " arrest", "ed", " O", "Dwyer", " Łó", "dź"]


def test_only_the_head_learns_and_it_finds_the_keywords(tiny_recipe, run_recipe, add_head, pairs_csv):
    _, start = run_recipe(tiny_recipe)  # also fills the cache with chunks whose labels are summaries
    (start / "critic.safetensors").write_text("kept")
    metrics, folder = add_head(start, max_steps=60, validation_data=pairs_csv)
    assert (folder / "critic.safetensors").read_text() == "kept"
    before, after = (load_file(each / "model.safetensors") for each in (start, folder))
    assert {name.split(".")[0] for name in after.keys() - before.keys()} == {"keyword_head"}
    assert all(after[name].equal(before[name]) for name in before)
    assert metrics["eval_loss"] < 0.2

    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    inputs = tokenizer(["Corvid opened a mill on Monday ."], return_tensors="pt")
    is_keyword = model.keyword_head(model.get_encoder()(**inputs).last_hidden_state) > 0
    assert tokenizer.decode(inputs["input_ids"][is_keyword]) == "corvid opened mill"


def test_a_new_head_keeps_the_int8_calibration(add_head):
    _, folder = add_head("semsum-gigaword")
    calibration = Calibration.stored(load_summarizer(folder).model)
    assert calibration.shortlist
    assert calibration == Calibration.stored(AutoModel.from_pretrained(semsum.DEFAULT_MODEL))


def test_a_resumed_run_ends_with_the_same_head(tiny_recipe, run_recipe, add_head, tmp_path):
    _, start = run_recipe(tiny_recipe)
    _, folder = add_head(start, max_steps=4, save_strategy="steps", save_steps=2)
    again = {"output_dir": str(tmp_path / "again"), "resume_from_checkpoint": str(folder / "checkpoint-2")}
    add_head(start, max_steps=4, **again)
    torch.testing.assert_close(
        *(load_file(each / "model.safetensors") for each in (folder, tmp_path / "again"))
    )


def test_graphs_with_new_labels_are_refused(add_head, pairs, pairs_csv, tmp_path):
    graphs = [format_sdp(Graph(document.split(), [(1, "agent", 0)], [1]), 1) for document, _ in pairs]
    (tmp_path / "own.sdp").write_text("".join(graphs))
    with pytest.raises(ValueError, match="have edge labels that"):
        add_head("semsum-gigaword", train_data={"file": pairs_csv, "graphs": str(tmp_path / "own.sdp")})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"model_name_or_path": None}, "needs a trained SemSUM model"),
        ({"model_name_or_path": "acabs-gigaword"}, "is of type acabs"),
        ({"keyword_head_size": 0}, "keyword_head_size is at least 1"),
        ({"predict_with_generate": True}, "takes no predict_with_generate"),
    ],
)
def test_mistakes_are_named(add_head, overrides, message):
    with pytest.raises(ValueError, match=message):
        add_head("semsum-gigaword", **overrides)
