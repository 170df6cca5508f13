import json
import re

import numpy as np
import pytest

from semsum.evaluation import (
    METRICS,
    compare,
    from_baseline,
    get_metric,
    score,
    to_json,
    to_markdown,
    to_text,
)

REFERENCES = [f"mayor opens bridge {number}" for number in range(12)]
SYSTEMS = {"poor": ["mayor resigns"] * 12, "good": REFERENCES, "twin": ["mayor resigns"] * 12}


@pytest.mark.parametrize("name", METRICS)
def test_awkward_rows_are_scored_in_their_place(name, every_metric):
    predictions = ["", "storm hits town " * 3000, "new bridge", "river", "new bridge opens"]
    references = ["rain", "storm hits", "... !", "", "new bridge opens"]
    documents = ["rain", "storm " * 3000, "", "#", "the new bridge opens"]
    metric = get_metric(name, **every_metric[name])
    scores = metric(predictions, references, documents)
    backwards = metric(predictions[::-1], references[::-1], documents[::-1])
    alone = metric(predictions[-1:], references[-1:], documents[-1:])
    assert set(metric.columns) <= set(scores)
    for column, values in scores.items():
        assert values.shape == (5,) and np.isfinite(values).all()
        assert values == pytest.approx(backwards[column][::-1], abs=1e-3)
        if name != "moverscore":  # its IDF weights depend on the other rows
            assert values[-1] == pytest.approx(alone[column][0], abs=1e-3)
        assert values[0] == (100 if column == "empty" else 0)


@pytest.mark.parametrize("name", METRICS)
def test_a_system_that_printed_nothing_is_scored(name, every_metric):
    metric = get_metric(name, **every_metric[name])
    assert metric(["", " "], ["a", "b"], ["a", "b"])[metric.columns[0]].tolist() == [0, 0]


def test_later_systems_are_tested_against_the_first():
    poor, good, twin = (scores["rouge1"] for scores in compare(SYSTEMS, REFERENCES).scores.values())
    assert (poor.p_value, twin.p_value) == (None, 1)
    assert good.p_value < 0.01
    assert good.low == good.mean == good.high == 100


def test_each_score_is_signed():
    scores = score(["a b", "c"], [["a", "b"], "c"], protocol="duc2004", seed=7)
    assert scores["rouge1"].signature.startswith(
        "rouge|tokens:ascii|stem:yes|max_bytes:75|weight:1.2|measure:recall|"
        "protocol:duc2004|rows:2|references:1-2|resamples:1000|seed:7|semsum:"
    )
    assert scores["length"].signature.startswith("defects|protocol:duc2004")
    assert scores["rouge1"].mean == scores["rouge1_recall"].mean != scores["rouge1_f1"].mean


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((["a"], ["a", "b"]), {}, "1 predictions but 2 references"),
        ((["a"], ["a"], ["a", "b"]), {}, "1 predictions but 2 documents"),
        (("ab", ["a", "b"]), {}, "not a string"),
        ((["a", None], ["a", "b"]), {}, "row 2 of the predictions is None"),
        ((["a"], [[]]), {}, "row 1 of the references"),
        (([], []), {}, "no rows"),
        ((["a"], ["a"]), {"metrics": ["novelty"]}, "needs documents"),
        ((["a"], ["a"]), {"metrics": ["bleu"]}, 'no metric "bleu"'),
        ((["a"], ["a"]), {"metrics": ["rouge", "rouge"]}, "each once"),
        ((["a"], ["a"]), {"protocol": "duc"}, 'no protocol "duc"'),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        score(*arguments, **options)


def test_baselines():
    documents = ["Zoë  opens the\nbridge", "", "one"]
    assert from_baseline("lead-2", documents).predictions == ["Zoë opens", "", "one"]
    assert from_baseline("prefix-3", documents).predictions == ["Zo", "", "one"]
    with pytest.raises(ValueError, match="lead-N"):
        from_baseline("lead-0", documents)


def test_tables_mark_only_real_differences():
    report = compare(SYSTEMS, REFERENCES)
    row = next(line for line in to_text(report).splitlines() if line.startswith("rouge1"))
    assert re.split(" {3,}", row)[1:] == [
        "33.33 (33.3, 33.3)",
        "100.00 (100.0, 100.0)*",
        "33.33 (33.3, 33.3)",
    ]
    assert "| good | 100.00 (100.0, 100.0)\\* |" in to_markdown(report)
    assert "rouge1" not in json.loads(to_json(report))


def test_a_systems_name_stays_text():
    report = compare({"<b>|*x*\n\x1b": ["a"]}, ["a"])
    assert r"| \<b\>\|\*x\*\\n\\x1b |" in to_markdown(report)
    assert "\x1b" not in to_text(report)
