import pytest

from semsum.inference.extraction import extract
from semsum.inference.guards import Guards, Limits
from semsum.inference.mending import mend_names
from semsum.inference.relations import Relation, Relations

COUNCIL = "The council did not approve the new stadium on Monday, officials in Leeds said."
TENNIS = "Zoë Åkesson-Nkemelu beat O'Dwyer 6-4 in São Paulo on Sunday to take the title."


@pytest.mark.parametrize(
    ("source", "headline", "expected"),
    [
        (COUNCIL, "Council does not approve new stadium", []),
        (COUNCIL, "Council rejects stadium", []),
        (COUNCIL, "Council approves new stadium", ["negation dropped"]),
        (COUNCIL, "Council backs stadium", ["negation dropped"]),
        (
            "Rovers failed to win at home again on Saturday afternoon.",
            "Rovers win at home",
            ["negation dropped"],
        ),
        (
            "A fire shut the port on Monday, but nobody was hurt and ships did not sink.",
            "Fire shuts port",
            [],
        ),
        (TENNIS, "Åkesson-Nkemelu beats O'Dwyer", []),
        (TENNIS, "Åkesson beats O'Dwyer", ["half a name"]),
        (TENNIS, "Zoë beats Dwyer", ["half a name"]),
        (TENNIS, "Zoë does not take title", ["negation invented"]),
        (TENNIS, "Zoë takes title in", ["dangling word"]),
        (TENNIS, "Zoë takes title, takes crown", ["repetition"]),
        (TENNIS, "Zoë beats UNK", ["mask"]),
        (TENNIS, "Zoë wins 4-6 in Brazil", ["made-up compound", "number", "name"]),
        ("Quillfeather said on Monday that it would cut jobs.", "Quill to cut jobs", ["half a name"]),
        ("The #MeToo and C# clubs met in the town on Monday.", "#MeToo, C# clubs meet", []),
        ("The <b> tag was dropped from the standard on Monday.", "< b > tag dropped", ["stray symbol"]),
        (TENNIS, "Zoë's title", ["no verb"]),
        ("Acme said on Monday that its profit fell by a fifth.", "Acme profit rises", ["direction reversed"]),
        ("北京市政府宣布修建地铁。", "北京修建地铁", []),
        (TENNIS, "Zoë takes title-beat", ["made-up compound"]),
        (TENNIS, "", ["empty"]),
        ("After a week of talks the new premier was sworn in.", "New premier sworn in", []),
        ("Mills close early today", "Mills close for holiday", ["invented word"]),
    ],
)
def test_faults(source, headline, expected):
    assert Guards(source, Limits()).faults(headline) == expected


def test_limits_hold_without_the_other_guards():
    guards = Guards(TENNIS, Limits(max_words=3, max_chars=16), faithful=False)
    assert guards.faults("Zoë wins Brazil") == []
    assert guards.faults("Zoë wins in Rio") == guards.faults("Zoë wins Argentina") == ["length"]


def test_a_limit_is_a_positive_number():
    with pytest.raises(ValueError, match="max_words"):
        Limits(max_words=0)


@pytest.mark.parametrize(
    ("source", "limits", "expected"),
    [
        (COUNCIL, Limits(), "The council did not approve the new stadium on Monday"),
        (COUNCIL, Limits(max_words=9), "The council did not approve the new stadium"),
        ("After a vote, Acme (ACM), a maker of anvils, shut its mill.", Limits(), "Acme shut its mill"),
        ("Thanks.", Limits(), "Thanks"),
    ],
)
def test_an_extract_ends_where_a_phrase_does(source, limits, expected):
    assert extract(source, Guards(source, limits).faults) == expected


@pytest.mark.parametrize(
    ("headline", "expected"),
    [
        ("Okafor to lead national team", []),
        ("Ada to lead team", []),
        ("Moss says Okafor will lead team", []),
        ("Moss to lead national team", ["wrong subject"]),
        ("Okafor to lead national", ["cut phrase"]),
    ],
)
def test_faults_that_the_graph_shows(headline, expected):
    source = "Coach Moss says Ada Okafor will lead the national team."
    edges = [
        ("Coach", "compound", "Moss"),
        ("says", "ARG1", "Moss"),
        ("says", "ARG2", "lead"),
        ("Ada", "compound", "Okafor"),
        ("lead", "ARG1", "Okafor"),
        ("lead", "ARG2", "team"),
        ("national", "ARG1", "team"),
    ]
    relations = [Relation(source.index(head), label, source.index(tail)) for head, label, tail in edges]
    assert Guards(source, Limits(), relations=Relations(source, relations)).faults(headline) == expected


@pytest.mark.parametrize(
    ("headline", "expected"),
    [
        ("Quillfeath's mill goes to RBS: WSJ", "Quillfeather's mill goes to Royal Bank of Scotland"),
        ("U.S. mill sold", "United States mill sold"),
        ("Mill sold in China", "Mill sold in China"),
    ],
)
def test_a_name_is_mended_only_where_it_is_plain_what_was_meant(headline, expected):
    source = "Quillfeather sold a Chinese mill in the United States to Royal Bank of Scotland Group."
    assert mend_names(source, headline) == expected
