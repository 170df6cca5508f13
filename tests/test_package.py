"""The package as a user first meets it."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer, pipeline

import semsum
from semsum.checkpoints import bundled_names
from semsum.hub.bundled import facts

from .bundled import SUMMARIZERS

NEWS = (Path(__file__).parents[1] / "examples/news.txt").read_text(encoding="utf-8").splitlines()
SIZE_LIMITS_MB = {"semsum-gigaword": 45, "semsum-gigaword-base": 10, "acabs-gigaword": 14, "dm-parser": 14}


def run_python(code, *arguments, **settings):
    result = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, **settings
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


def load(name):
    return AutoModel.from_pretrained(semsum.checkpoint(name)), AutoTokenizer.from_pretrained(
        semsum.checkpoint(name)
    )


def headlines(model, tokenizer, documents):
    ids = model.generate(**tokenizer(documents, padding=True, return_tensors="pt"))
    return tokenizer.batch_decode(ids, skip_special_tokens=True)


@pytest.mark.parametrize("name", SUMMARIZERS)
def test_plain_generate_writes_headlines_with_the_sources_numbers(name):
    model, tokenizer = load(name)
    assert model.dtype == torch.float32
    assert type(AutoModelForSeq2SeqLM.from_pretrained(semsum.checkpoint(name))) is type(model)
    written = headlines(model, tokenizer, NEWS)
    assert any(re.search(r"\d", headline) for headline in written)
    for document, headline in zip(NEWS, written, strict=True):
        words = headline.lower().split()
        assert 3 <= len(words) <= 14
        assert sum(word in document.lower() for word in words) >= len(words) / 2
        assert "#" not in headline
        assert set(re.findall(r"\d", headline)) <= set(document)


def test_a_ready_encoding_gives_the_same_headlines():
    model, tokenizer = load("semsum-gigaword")
    batch = tokenizer(NEWS[:2], padding=True, return_tensors="pt")
    encoded = {"encoder_outputs": model.get_encoder()(**batch), "attention_mask": batch["attention_mask"]}
    assert model.generate(**encoded).equal(model.generate(**batch))


@pytest.mark.slow
def test_the_large_models_card_has_a_true_example():
    card = facts("semsum-gigaword-base")
    summarize = pipeline("summarization", model=semsum.checkpoint("semsum-gigaword-base"))
    assert summarize(card["document"]) == [{"summary_text": card["output"]}]


def test_the_bare_pipeline_uses_the_default_model():
    [result] = pipeline("summarization")(NEWS[0])
    assert "NEC" in result["summary_text"]
    assert pipeline("summarization", model=semsum.DEFAULT_MODEL)(NEWS[0]) == [result]


@torch.no_grad()
def test_removing_the_edges_changes_the_trained_models_output():
    model, tokenizer = load("semsum-gigaword")
    batch = tokenizer(NEWS, text_target=headlines(model, tokenizer, NEWS), padding=True, return_tensors="pt")
    with_edges = model(**batch).logits.exp()
    without = model(**{**batch, "edges": batch["edges"] * 0}).logits.exp()
    assert (with_edges - without).abs().max() > 0.05


@pytest.mark.parametrize("name", SUMMARIZERS)
def test_a_saved_checkpoint_loads_where_semsum_cannot_be_imported(name, tmp_path, monkeypatch):
    model, tokenizer = load(name)
    model.save_pretrained(tmp_path / "first")
    tokenizer.save_pretrained(tmp_path / "first")
    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
    code = """if True:
        import json, sys
        sys.modules["semsum"] = None
        from transformers import AutoModel, AutoModelForSeq2SeqLM, AutoTokenizer
        for auto_class in (AutoModel, AutoTokenizer):
            auto_class.from_pretrained("first", trust_remote_code=True).save_pretrained("second")
        tokenizer = AutoTokenizer.from_pretrained("second", trust_remote_code=True)
        model = AutoModelForSeq2SeqLM.from_pretrained("second", trust_remote_code=True)
        ids = model.generate(**tokenizer(sys.argv[1:], padding=True, return_tensors="pt"))
        print(json.dumps(tokenizer.batch_decode(ids, skip_special_tokens=True)))
    """
    assert json.loads(run_python(code, *NEWS, cwd=tmp_path)) == headlines(model, tokenizer, NEWS)


@pytest.mark.parametrize("name", bundled_names())
def test_a_bundled_checkpoint_is_within_its_size(name):
    assert (
        sum(file.stat().st_size for file in Path(semsum.checkpoint(name)).iterdir())
        <= SIZE_LIMITS_MB[name] * 1e6
    )


def test_an_unknown_checkpoint_lists_the_bundled_ones():
    with pytest.raises(ValueError, match=r"bundled: .*semsum-gigaword"):
        semsum.checkpoint("nonesuch")


def test_importing_and_help_do_not_load_torch():
    code = "import sys, semsum.cli.main; semsum.cli.main.build_parser(); print('torch' in sys.modules)"
    assert run_python(code).strip() == "False"


@pytest.mark.slow
@pytest.mark.parametrize(
    "imports",
    [
        "import semsum, transformers",
        "import transformers, semsum",
        "from transformers import pipeline; import semsum",
        "from semsum import *",
        "import semsum.modeling.modeling_semsum",
        "import semsum.tokenization.graphs",
        "import semsum.inference.pipeline",
        "import semsum.trainers.tasks",
        "import semsum.hub.trainer",
        "from transformers import Trainer; import semsum",
    ],
)
def test_any_order_of_imports_registers_everything(imports):
    code = (
        f"{imports}; from transformers import pipeline; print(type(pipeline('summarization').model).__name__)"
    )
    assert run_python(code).strip() == "SemSumForConditionalGeneration"
