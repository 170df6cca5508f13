import pytest
from hypothesis import given
from hypothesis import strategies as st

from semsum.inference.punctuation import tidy
from semsum.inference.spelling import UNKNOWN, Speller


def spell(source, decoded, unknown=(), attended=()):
    spans = [(source.index(word), source.index(word) + len(word)) for word in unknown]
    return tidy("".join(unit.text for unit in Speller(source, spans).restore(decoded, attended)))


@pytest.mark.parametrize(
    ("source", "decoded", "expected"),
    [
        (
            "Zoë Åkesson-Nkemelu beat O’Dwyer 6-4 in São Paulo",
            "zoe akesson-nkemelu beats o'dwyer in sao paulo",
            "Zoë Åkesson-Nkemelu beats O’Dwyer in São Paulo",
        ),
        (
            "eBay said the iPhone sold well at AT&T.",
            "ebay sells iphone at at & t.",
            "eBay sells iPhone at AT&T",
        ),
        ("Acme made a £2.5bn bid.", "acme in 2.5bn bid", "Acme in £2.5bn bid"),
        ("Acme made a £2.5bn bid.", "acme in £ 2.5bn bid", "Acme in £2.5bn bid"),
        ("Acme made a €30 million bid.", "acme bids 30 million euros", "Acme bids 30 million euros"),
        ("Acme will raise NZ$186 million.", "acme to raise $186 mln", "Acme to raise NZ$186 mln"),
        ("Acme will raise NZ$186 million.", "acme to raise 186 mln", "Acme to raise NZ$186 mln"),
        ("Acme will raise NZ$186 million.", "acme to raise nz$186 mln", "Acme to raise NZ$186 mln"),
        ("Acme bid A$9 million ($7 million).", "acme bids $7 mln", "Acme bids $7 mln"),
        ("Acme bid $7 million (A$9 million).", "acme makes $9 mln bid", "Acme makes A$9 mln bid"),
        ("Acme bid US$7 million.", "acme bids $7 mln", "Acme bids $7 mln"),
        ("A $5 fee hit 5 towns.", "fee hits 5", "Fee hits 5"),
        ("Acme Robotics will cut 40 jobs.", "acme robotics to cut jobs", "Acme Robotics to cut jobs"),
        ("北京市政府宣布修建地铁。", "北 京 修 建 地 铁", "北京修建地铁"),
        ("The mayor is unable to come.", "mayor can't come", "Mayor can't come"),
        ("Talks with the U.S. broke down.", "us walks out of talks", "U.S. walks out of talks"),
        ("Mills in the US will close.", "mills to close in u.s.", "Mills to close in US"),
        (
            "General Motors said that sales fell.",
            "sales fall at general motors",
            "Sales fall at General Motors",
        ),
        (
            "An apple fell on the head of Apple's chief.",
            "apple's chief hit by an apple",
            "Apple's chief hit by an apple",
        ),
        (
            "It backs #MeToo and C# for $5 (or 7.5%).",
            "it backs # metoo, c # for $ 5 ( or 7.5 % )",
            "It backs #MeToo, C# for $5 (or 7.5%)",
        ),
        (
            "NASA SAYS QUILLFEATHER WILL BUILD A CRAFT IN TEXAS",
            "quillfeather to build nasa craft in texas",
            "Quillfeather to build NASA craft in Texas",
        ),
        (
            "Quillfeather Will Build Another Craft For NASA",
            "quillfeather builds another craft for nasa",
            "Quillfeather builds another craft for NASA",
        ),
        (
            "japan 's exports rose #.# percent in may .",
            "japan's exports rise #.# percent",
            "Japan's exports rise #.# percent",
        ),
        (
            'He called it a "total failure" on Monday.',
            'plan called " total failure',
            "Plan called total failure",
        ),
        (
            'He called it a "total failure" on Monday.',
            'plan a " failure ", he says',
            'Plan a "failure", he says',
        ),
    ],
)
def test_spelling_is_the_sources(source, decoded, expected):
    assert spell(source, decoded) == expected


def test_an_unknown_token_is_the_attended_word_or_else_the_one_in_the_same_company():
    source, decoded = "Envoys from Київ met others in Αθήνα today.", f"talks in {UNKNOWN}"
    assert spell(source, decoded, ["Київ", "Αθήνα"]) == "Talks in Αθήνα"
    assert spell(source, decoded, ["Київ", "Αθήνα"], [(12, 16)] * len(decoded)) == "Talks in Київ"
    assert spell("Envoys met today.", f"envoys {UNKNOWN} meet") == "Envoys meet"


@given(st.lists(st.from_regex(r"[A-ZÅÉ][a-zëã]{1,5}[A-Z][a-z]{1,3}", fullmatch=True), min_size=1, max_size=4))
def test_copied_names_come_back_unchanged(names):
    plain = str.maketrans("åéëã", "aeea")
    name = " ".join(names)
    assert spell(f"Yesterday {name} resigned.", f"{name.lower().translate(plain)} quits") == f"{name} quits"


@pytest.mark.parametrize("decoded", ["acme in 9bn bid", f"acme in {UNKNOWN} 9bn bid"])
def test_a_currency_sign_outside_the_vocabulary_is_kept(decoded):
    assert spell("Acme made a £9bn bid.", decoded, unknown=["£"]) == "Acme in £9bn bid"
