"""The bundled checkpoints' cards are true, and only they claim their scores."""

import hashlib
import json
import runpy
from pathlib import Path

import pytest
from huggingface_hub import ModelCard

import semsum
from semsum.checkpoints import bundled_names
from semsum.hub.bundled import facts
from semsum.hub.cards import make_card

from .checks import examples_in, load

ROOT = Path(__file__).parents[2]
BUNDLED = pytest.mark.parametrize("name", bundled_names())
# The Hub here is a stand-in, which lacks the large model's backbone.
SELF_CONTAINED = pytest.mark.parametrize("name", ["semsum-gigaword", "acabs-gigaword", "dm-parser"])
ADVICE = "run scripts/make_model_cards.py"
TOLERANCE = 0.3  # int8 kernels round differently on different processors


@BUNDLED
def test_a_bundled_card_is_up_to_date(name):
    folder = Path(semsum.checkpoint(name))
    terms = json.loads((folder / "config.json").read_bytes()).get("research_only")
    assert terms == {name: facts(name)["research_only"]}, ADVICE
    assert (ROOT / f"model_cards/{name}.md").read_text(encoding="utf-8") == make_card(folder), ADVICE
    assert all((ROOT / "recipes" / recipe).exists() for recipe in facts(name)["recipes"])


@SELF_CONTAINED
def test_a_bundled_cards_example_prints_what_it_says(name, capsys):
    [example] = examples_in(ModelCard.load(ROOT / f"model_cards/{name}.md"))
    exec(example, {})
    assert example.endswith(f"\n# {capsys.readouterr().out}"), ADVICE


@pytest.mark.slow
@SELF_CONTAINED
def test_a_bundled_cards_figures_are_true(name, corpora):
    measured = runpy.run_path(str(ROOT / "scripts/make_model_cards.py"))["measure"](name, corpora)
    claimed = ModelCard.load(ROOT / f"model_cards/{name}.md").data.eval_results
    assert {(result.dataset_name, result.metric_type): result.metric_value for result in claimed} == {
        (result["test_set"], metric): pytest.approx(value, abs=TOLERANCE)
        for result in measured["results"]
        for metric, value in result["scores"].items()
    }, ADVICE


@pytest.mark.parametrize("name", ["semsum-gigaword", "acabs-gigaword"])
def test_a_saved_bundled_checkpoint_keeps_its_scores(name, tmp_path):
    model, tokenizer = load(semsum.checkpoint(name))
    model.generate(**tokenizer(["Otters eat clams."], padding=True, truncation=True, return_tensors="pt"))
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    saved, bundled = (
        ModelCard.load(path) for path in (tmp_path / "README.md", ROOT / f"model_cards/{name}.md")
    )
    assert saved.data.to_dict() == bundled.data.to_dict()


def other_parser(model, tokenizer):
    tokenizer.parser.files["config.json"] += b" "


CHANGES = {
    "weights": lambda model, tokenizer: model.get_input_embeddings().weight.data[7].add_(1e-6),
    "decoding": lambda model, tokenizer: model.generation_config.update(num_beams=2),
    "config": lambda model, tokenizer: model.config.copy_only_token_ids.pop(),
    "vocabulary": lambda model, tokenizer: tokenizer.add_tokens(["quillfeather"]),
    "parser": other_parser,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_checkpoint_loses_the_scores_and_keeps_the_terms(change, tmp_path):
    model, tokenizer = load(semsum.DEFAULT_MODEL)
    model.save_pretrained(tmp_path)
    CHANGES[change](model, tokenizer)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    card = ModelCard.load(tmp_path / "README.md")
    assert (card.data.eval_results, card.data.license_name) == (None, "research-only")
    assert "ROUGE" not in card.text


def test_the_first_bundled_parser_is_known_by_its_weights(tiny, monkeypatch):
    folder = tiny()
    digest = hashlib.sha256((folder / "parser/model.safetensors").read_bytes()).hexdigest()
    monkeypatch.setattr("semsum.hub.bundled._FIRST_PARSER", digest)
    assert ModelCard(make_card(folder)).data.license_name == "research-only"


def test_the_bundled_parser_alone_makes_a_repository_research_only(tiny):
    folder = tiny()
    assert ModelCard(make_card(folder)).data.license is None
    _, tokenizer = load(folder)
    tokenizer.parser = load(semsum.DEFAULT_MODEL)[1].parser
    tokenizer.save_pretrained(folder)
    assert ModelCard.load(folder / "README.md").data.license_name == "research-only"
