import pytest
from hypothesis import given
from hypothesis import strategies as st

from semsum.data import read_examples
from semsum.evaluation import PROTOCOLS, Rouge, from_baseline, mean_scores
from semsum.evaluation.subsequence import _align, matched_positions
from semsum.evaluation.words import ascii_words, unicode_words

few_words = st.lists(st.sampled_from("abcdefgh"), max_size=12)


def test_a_pair_worked_by_hand():
    scores = Rouge().pair("the geese went to town", "A goose goes north, to town.")
    # "goes" is not among WordNet's forms, and Porter makes it "goe", so it misses "went".
    assert scores["rouge1"] == pytest.approx((3 / 6, 3 / 5, 6 / 11), abs=1e-5)
    assert scores["rouge2"] == pytest.approx((1 / 5, 1 / 4, 2 / 9), abs=1e-5)
    assert scores["rougeL"] == scores["rouge1"]
    assert scores["rougeW"].precision == pytest.approx((1 + 2**1.2) ** (1 / 1.2) / 5, abs=1e-5)


def test_references_are_pooled_not_maximised():
    assert Rouge().pair("a b", ["a b", "c d e f"])["rouge1"][:2] == (0.33333, 0.5)


@pytest.mark.parametrize("protocol", ["default", "lcsts"])
@pytest.mark.parametrize("text", ["河上新桥今天开放", "Новый мост открыт", "नया पुल खुला", "สะพานใหม่เปิดแล้ว"])
def test_any_script_scores_100_against_itself(protocol, text):
    scores = mean_scores([text], [text], protocol=protocol)
    assert [scores[name] for name in ("rouge1", "rouge2", "rougeL")] == [100, 100, 100]


def test_an_ascii_protocol_warns_about_text_it_cannot_read():
    with pytest.warns(UserWarning, match="no ASCII words"):
        assert mean_scores(["新桥"], ["新桥"], protocol="gigaword")["rouge1"] == 0


def test_unicode_words_keep_accents_and_split_unspaced_scripts():
    assert unicode_words("Zoe\u0308’s ＵＳ 新桥2座，पुल") == ["zoë", "s", "us", "新", "桥", "2", "座", "पुल"]


@given(st.text(st.characters(codec="ascii")))
def test_unicode_words_agree_with_the_script_on_ascii(text):
    assert unicode_words(f"{text} é") == [*ascii_words(text), "é"]


@given(few_words, few_words, st.sampled_from([1, 1.2, 2]))
def test_the_shortcuts_match_the_whole_table(reference, prediction, weight):
    assert matched_positions(reference, prediction, [weight]) == [_align(reference, prediction, weight)]


@given(st.text(), st.lists(st.text(), min_size=1, max_size=3), st.sampled_from(list(PROTOCOLS)))
def test_any_text_scores_between_0_and_1(prediction, references, protocol):
    scores = PROTOCOLS[protocol].rouge.pair(prediction, references)
    assert all(0 <= value <= 1 for score in scores.values() for value in score)


@given(few_words, few_words)
def test_swapping_the_texts_swaps_recall_and_precision(first, second):
    forward, backward = (
        Rouge().pair(" ".join(a), " ".join(b)) for a, b in [(first, second), (second, first)]
    )
    for name in ("rouge1", "rouge2", "rougeL"):
        assert forward[name].recall == backward[name].precision


def test_a_pair_past_the_limit_is_refused_by_its_row():
    with pytest.raises(ValueError, match=r"row 2: .* limit is 10,000,000"):
        Rouge()(["a", "a b " * 5000], ["a", "b a " * 5000])


@pytest.mark.parametrize(
    "settings", [{"tokens": "x"}, {"measure": "x"}, {"max_bytes": 0}, {"max_bytes": 5, "max_words": 5}]
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"choose|at least 1|not both"):
        Rouge(**settings)


@pytest.mark.parametrize(
    ("protocol", "baseline", "expected"),
    [("gigaword", "lead-8", [21.39, 7.42, 20.03]), ("duc2004", "prefix-75", [22.51, 6.50, 19.73])],
)
def test_the_known_baselines(corpora, protocol, baseline, expected):
    rows = list(read_examples(corpora / protocol / "test.jsonl.gz"))
    system = from_baseline(baseline, [row["document"] for row in rows])
    scores = mean_scores(system.predictions, [row["summary"] for row in rows], protocol=protocol)
    assert [round(scores[name], 2) for name in ("rouge1", "rouge2", "rougeL")] == expected
