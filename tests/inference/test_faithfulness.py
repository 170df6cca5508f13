import pytest
from hypothesis import given
from hypothesis import strategies as st

from semsum.inference.faithfulness import unsupported_names, unsupported_numbers

FIGURES = (
    "Acme will cut 1,250 jobs, or 7.5% of staff, at five sites to save $613 million in the third quarter."
)


@pytest.mark.parametrize(
    ("document", "summary", "expected"),
    [
        (FIGURES, "Acme cuts 1250 jobs at 5 sites, 7.5 pct, saving $613m in Q3", []),
        (FIGURES, "Acme cuts 250 jobs, 7% of staff", ["250", "7%"]),
        (FIGURES, "Acme cuts 1,250% of staff", ["1,250%"]),
        (FIGURES, "Acme to save $613 billion", ["$613 billion"]),
        (FIGURES, "Acme to save $613", ["$613"]),
        (FIGURES, "Acme to save £613 million", ["£613 million"]),
        (FIGURES, "Acme shuts six sites in second quarter", ["six", "second"]),
        (FIGURES, "Acme cuts thousands to save millions", ["thousands"]),
        (FIGURES, "Acme cuts ### jobs", ["###"]),
        ("She won 6-4, her 2nd title.", "She wins 4-6 for second title", ["4-6"]),
        ("Sales will be 5 to 6 million units.", "Sales of 5 million seen", []),
        ("prices rose #.# percent to us$ ## .", "prices up #.# percent to ###", ["###"]),
    ],
)
def test_numbers(document, summary, expected):
    assert unsupported_numbers(document, summary) == expected


@pytest.mark.parametrize(
    ("summary", "expected"),
    [
        ("US firm Quillfeather's chief won't visit Sao Paulo", []),
        ("Quillfeather Chief Plans Visit With Brazilian Workers", ["Brazilian"]),
        ("quillfeather 's chief visits china", ["china"]),
        ("Quillfeath chief visits Baker", ["Quillfeath", "Baker"]),
        ("Ex-IBM chief travels", ["IBM"]),
        ("chief <unk> visits UNK", []),
        ("公司 chief travels", []),
    ],
)
def test_names(summary, expected):
    document = "The chief of the U.S. firm Quillfeather will fly to São Paulo."
    assert unsupported_names(document, summary) == expected


@given(
    st.lists(st.sampled_from([*"aZé1#.,-$%' ", "million", " U.S. ", "n't", "UNK", "Q3", "five", "公"])).map(
        "".join
    )
    | st.text()
)
def test_a_text_supports_itself(text):
    assert unsupported_numbers(text, text) == unsupported_names(text, text) == []
