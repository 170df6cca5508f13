import pytest
from hypothesis import given
from hypothesis import strategies as st

from semsum.tokenization.words import locate_words, word_spans


def split(text):
    return [text[start:end] for start, end in word_spans(text)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (
            "Acme Corp.'s third-quarter profit didn't rise.",
            "Acme Corp. 's third-quarter profit did n't rise .",
        ),
        (
            "It won’t pay US$1,250.50 (7.5%), we’re told.",
            "It wo n’t pay US$ 1,250.50 ( 7.5 % ) , we ’re told .",
        ),
        ("Mr. O'Dwyer cannot leave the U.S. at 10:30.", "Mr. O'Dwyer can not leave the U.S. at 10:30 ."),
        ("“AT&T—or Acme Inc.", "“ AT&T — or Acme Inc ."),
        ("``##-year-old'' -lrb- #.# -rrb-", "`` ##-year-old '' -lrb- #.# -rrb-"),
    ],
)
def test_raw_and_tokenized_text_give_the_treebanks_words(text, words):
    assert split(text) == words.split()
    assert split(words) == words.split()
    assert split(text.lower()) == words.lower().split()


@given(st.text())
def test_no_character_is_lost(text):
    assert "".join(split(text)) == "".join(text.split())


@given(st.text())
def test_a_texts_own_words_are_found_where_they_are(text):
    assert locate_words(split(text), text) == word_spans(text)


def test_a_graphs_words_may_differ_in_case_digits_and_punctuation():
    text = 'ACME (France) didn\'t say "40%" -- yet'
    words = ["Acme", "-LRB-", "France", "-RRB-", "did", "n’t", "say", "``", "##", "%", "''", "–", "yet"]
    found = [text[start:end] for start, end in locate_words(words, text)]
    assert found == ["ACME", "(", "France", ")", "did", "n't", "say", '"', "40", "%", '"', "-", "yet"]


@pytest.mark.parametrize(
    ("words", "message"), [(["Otters", "sing"], 'word 2 of the graph is "sing"'), (["Otters"], "ends before")]
)
def test_another_sentences_graph_is_refused(words, message):
    with pytest.raises(ValueError, match=message):
        locate_words(words, "Otters eat clams.")
