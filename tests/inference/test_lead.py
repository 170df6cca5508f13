import pytest
from hypothesis import given
from hypothesis import strategies as st

from semsum.inference.lead import MAX_LEAD_WORDS, find_lead

LEAD = "The city will close two bridges for repairs next spring, officials said."
BODY = " Drivers were told to expect delays. " + "The work is overdue. " * 50


@pytest.mark.parametrize(
    "opening",
    [
        "",
        "LYON, France (Wire) - ",
        "SÃO PAULO/NEW YORK, Jan 4 (Reuters) - ",
        "(Reuters) - ",
        "WASHINGTON — ",
        "ST. LOUIS, Mo. -- ",
        "NEW YORK (AP) _ ",
        "London (CNN)",
        "Rio de Janeiro (AFP) – ",
        "NEW DELHI: ",
        "Pune, Apr 12: ",
        "AP - ",
        "SAN JOSE, Calif., Jan. 4, 2031 /PRNewswire/ -- ",
        "BOSTON--(BUSINESS WIRE)--",
        "Two Bridges to Close\n\nBy Ada Quill\n\nLYON (Wire) - ",
        "Two bridges to close\n",
        "\ufeff\n  \n",
    ],
)
def test_the_lead_is_found_below_titles_and_datelines(opening):
    assert find_lead(opening + LEAD + BODY) == LEAD


@pytest.mark.parametrize(
    "lead",
    [
        "Dr. J. K. Okafor of Acme Inc. said the U.S. Senate met on Jan. 5 at 3 p.m. in St. Louis.",
        "Quillfeather Corp. Chief Executive Ada Moss told Gov. Lee that No. 2 mill would close.",
        '"We will win. We must," the coach said after the match on Sunday.',
        "IBM - the computer maker - said on Monday that it would hire staff.",
        "COVID-19 cases rose for a third week in the north of the country.",
        "NASA: The launch will go ahead on Friday if the weather holds.",
        "Acme (ACM) - which makes anvils - raised its forecast for the year.",
        "It was over. The last mill in the valley closed on Friday.",
        "the dollar was at ###.## yen at # p.m. thursday , up #.## yen .",
    ],
)
def test_a_lead_is_not_cut_or_beheaded(lead):
    assert find_lead(lead + BODY) == lead


def test_a_wrapped_paragraph_is_one_sentence():
    assert find_lead("The city will close two bridges in\nLyon for repairs next spring. More\nfollows.") == (
        "The city will close two bridges in Lyon for repairs next spring."
    )


@given(st.text(), st.integers(1, 300))
def test_any_text_has_a_bounded_lead_on_one_line(text, repeats):
    lead = find_lead(text * repeats)
    assert len(lead.split()) <= MAX_LEAD_WORDS
    assert len(lead.splitlines()) <= 1
