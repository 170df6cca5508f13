import json
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import (
    AutoTokenizer,
    BartConfig,
    BartForConditionalGeneration,
    PreTrainedTokenizerFast,
    pipeline,
)

import semsum
from semsum.inference import load_summarizer

JOBS = "Quillfeather Robotics will cut 1,250 jobs, or 7.5% of staff, by March 2031, it said on Monday."
TENNIS = "Zoë Åkesson-Nkemelu beat O'Dwyer 6-4 in São Paulo"
STORM = "A powerful storm closed roads and schools across northern Spain on Tuesday, emergency services said."
BANK = "Norway's central bank raised interest rates on Thursday in a new effort to curb inflation."
NEWS = [JOBS, TENNIS, STORM, BANK]


def headline(summarizer, document, **options):
    [result] = summarizer(document, **options)
    return result["summary_text"]


def words(text):
    return set(re.findall(r"\w+(?:[-'.,]\w+)*", re.sub(r"'s\b", "", text)))


def test_the_task_needs_no_model_named():
    summarize = pipeline("summarization")
    assert summarize(STORM) == summarize([STORM]) == load_summarizer()(STORM)
    assert "storm" in headline(summarize, STORM).lower()


def test_blank_documents_keep_their_places(summarizer):
    texts = [result["summary_text"] for result in summarizer(["", STORM, " \n", None])]
    assert texts == ["", headline(summarizer, STORM), "", ""]
    assert summarizer([]) == []
    assert headline(summarizer, None) == ""


def test_a_row_is_not_taken_for_a_list_of_its_keys(summarizer):
    with pytest.raises(TypeError, match="not dict"):
        summarizer({"document": STORM})


def test_weights_that_were_never_fetched_get_one_line(tmp_path):
    shutil.copy(f"{semsum.DEFAULT_MODEL}/config.json", tmp_path)
    (tmp_path / "model.safetensors").write_text("version 1, and a checksum in place of the weights")
    with pytest.raises(ValueError, match="Git LFS pointer"):
        load_summarizer(tmp_path)


def test_a_stream_gives_a_stream(summarizer):
    results = summarizer(document for document in [STORM, BANK])
    assert [next(results), next(results)] == [summarizer(STORM), summarizer(BANK)]


@pytest.mark.parametrize("document", ["Thanks.", "Apple", "Thanks very much for everything, Ada."])
def test_nothing_is_invented_from_next_to_nothing(summarizer, document):
    assert set() < words(headline(summarizer, document).lower()) <= words(document.lower())


def test_an_article_gets_its_leads_headline(summarizer):
    article = f"LYON, France (Wire) - {STORM} " + "Forecasters expect more rain. " * 1250
    assert headline(summarizer, article) == headline(summarizer, STORM)


@pytest.mark.parametrize("document", [JOBS, TENNIS])
def test_names_and_numbers_are_spelled_as_in_the_source(summarizer, document):
    text = headline(summarizer, document)
    printed = {word for word in words(text) if not word.islower() or re.search(r"\d", word)}
    assert set() < printed <= words(document)
    assert not re.search("#|UNK|<unk>", text)


def test_a_negation_is_not_lost(summarizer):
    text = headline(summarizer, "The council did not approve the new stadium, officials said.")
    assert re.search(r"not|n't|\bno\b|reject|den[yi]|refus|fail", text, re.I)


@pytest.mark.parametrize("token", ["#MeToo", "C#", "</s>", "<unk>", "[SEP]"])
def test_masks_and_control_tokens_are_text(summarizer, token):
    text = headline(summarizer, f"The {token} campaign won a major prize in Oslo on Friday, the jury said.")
    assert "prize" in text or "Oslo" in text
    assert not re.search(r"[#<>\[\]]", text.replace(token, ""))


@pytest.mark.parametrize(
    "document",
    [
        "北京市政府周一宣布，将在明年修建三条新的地铁线路。",
        "Совет не одобрил новый стадион в понедельник",
        "🎉🎉",
    ],
)
def test_no_english_is_invented_for_other_scripts(summarizer, document):
    text = headline(summarizer, document)
    assert text and document.startswith(text)


def test_typography_and_capitals_do_not_change_the_words(summarizer):
    expected = headline(summarizer, BANK)
    as_read = expected if summarizer.codec.is_uncased else headline(summarizer, BANK.lower())
    assert headline(summarizer, BANK.upper()).lower() == as_read.lower()
    assert headline(summarizer, BANK.replace("'", "’").replace(" ", "\xa0")) == expected.replace(
        "Norway'", "Norway’"
    )


@pytest.mark.parametrize("recase", [str.upper, str.lower])
def test_a_source_in_one_case_gets_a_headline_in_sentence_case(summarizer, recase):
    text = headline(summarizer, recase("Heavy rain closed roads and schools in Spain on Tuesday."))
    assert "Spain" in text and text.replace("Spain", "")[1:].islower()


def test_gigawords_form_is_read(summarizer):
    document = "UNK corp. -lrb- UNK -rrb- said monday its profit rose ##.# percent to #.# billion yen ."
    text = headline(summarizer, document, guards=False, lead=False)
    assert "profit" in text and not re.search(r"\d|lrb|〓", text)


@settings(max_examples=8)
@given(st.text(max_size=60), st.integers(0, len(STORM)))
def test_any_text_gives_one_printable_line(summarizer, noise, place):
    text = headline(summarizer, STORM[:place] + noise + STORM[place:])
    assert text == " ".join(text.split()) == text.encode().decode()


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_headline_does_not_depend_on_its_batch(summarizer, monkeypatch, side):
    monkeypatch.setattr(summarizer.tokenizer, "padding_side", side)
    assert summarizer(NEWS) == [summarizer(document)[0] for document in NEWS]


def test_threads_get_the_same_headlines(summarizer):
    with ThreadPoolExecutor(4) as threads:
        assert [result for [result] in threads.map(summarizer, NEWS)] == summarizer(NEWS)


@pytest.mark.parametrize(("limit", "size"), [("max_words", 4), ("max_words", 6), ("max_chars", 32)])
def test_a_limit_gives_a_complete_headline_within_it(summarizer, limit, size):
    for [found] in summarizer.headlines(NEWS, **{limit: size}):
        assert 2 <= len(found.text.split() if limit == "max_words" else found.text) <= size
        assert found.ids[-1] == summarizer.tokenizer.eos_token_id
        assert not re.search(r"\b(?:the|a|to|of|in|for|and|by)$", found.text)


def test_candidates_are_distinct_and_ranked(summarizer):
    for results in summarizer([STORM, BANK], num_return_sequences=5, return_scores=True):
        scores = [result["score"] for result in results]
        assert len({result["summary_text"] for result in results}) == 5
        assert scores == sorted(scores, reverse=True) and scores[0] < 0


def test_a_score_does_not_depend_on_the_other_candidates(summarizer):
    options = {"guards": False, "return_scores": True, "exact": True}
    [alone] = summarizer(BANK, **options)
    first = summarizer(BANK, num_return_sequences=4, **options)[0]
    assert first == {"summary_text": alone["summary_text"], "score": pytest.approx(alone["score"], abs=1e-4)}


def test_unguarded_tokens_and_scores_are_those_of_generate(summarizer):
    options = {"num_beams": 3, "no_repeat_ngram_size": 2, "min_length": 14}
    inputs = summarizer.tokenizer([BANK], return_tensors="pt")
    expected = summarizer.model.generate(
        **inputs, **options, return_dict_in_generate=True, output_scores=True
    )
    [result] = summarizer(BANK, guards=False, exact=True, return_tensors=True, return_scores=True, **options)
    assert result["summary_token_ids"].tolist() == expected.sequences[0].tolist()
    assert result["score"] == pytest.approx(expected.sequences_scores.item(), abs=1e-3)


def test_token_limits_hold_with_the_guards_on(summarizer):
    def length(**options):
        return len(summarizer(BANK, return_tensors=True, **options)[0]["summary_token_ids"])

    assert length(max_new_tokens=5) <= 6
    assert length(max_length=6) <= 6
    assert length(min_length=15) >= 15


def test_sampling_follows_the_seed(summarizer):
    def sample(seed):
        torch.manual_seed(seed)
        return summarizer(BANK, do_sample=True, num_beams=1, num_return_sequences=3)

    assert sample(0) == sample(0) != sample(1)
    assert len(sample(0)) == 3


def test_a_saved_pipeline_loads_without_remote_code(summarizer, tmp_path):
    summarizer.save_pretrained(tmp_path)
    assert "custom_pipelines" not in json.loads((tmp_path / "config.json").read_text())
    assert pipeline("summarization", model=str(tmp_path))(STORM) == summarizer(STORM)


def test_a_stock_model_writes_what_generate_does(tmp_path):
    ours = AutoTokenizer.from_pretrained(semsum.DEFAULT_MODEL)
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=ours.backend_tokenizer, **ours.special_tokens_map)
    torch.manual_seed(0)
    model = BartForConditionalGeneration(
        BartConfig(vocab_size=len(tokenizer), d_model=16, encoder_layers=1, decoder_layers=1, init_std=1.0)
    ).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    [result] = load_summarizer(tmp_path, prompt="Shorten:")(
        f"{STORM} {BANK}", max_new_tokens=6, return_tensors=True
    )
    expected = model.generate(
        **tokenizer([f"Shorten: {STORM} {BANK}"], return_tensors="pt"), max_new_tokens=6
    )
    assert result["summary_token_ids"].tolist() == expected[0].tolist()


@pytest.mark.parametrize(
    ("name", "cause"), [("semsum-gigawrod", "semsum-gigaword"), ("dm-parser", "not a summarizer")]
)
def test_a_wrong_model_is_named(name, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        load_summarizer(name)


@pytest.mark.slow
@pytest.mark.parametrize(
    "imports",
    [
        "import semsum, transformers",
        "from transformers import pipeline; import semsum",
        "import semsum.inference.pipeline",
    ],
)
def test_every_import_order_registers_the_task(imports):
    code = f"{imports}; from transformers.pipelines import check_task; print(check_task('summarization'))"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "semsum.inference.pipeline.SummarizationPipeline" in result.stdout
