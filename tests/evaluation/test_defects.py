import pytest

from semsum.evaluation import Defects, Novelty, Unsupported


@pytest.mark.parametrize(
    ("headline", "faults"),
    [
        ("mayor to speak to the press", []),
        ("mayor opens the the bridge", ["repetition"]),
        ("Bridge opens near old bridge", ["repetition"]),
        ("oil up as oil up", ["repetition"]),
        ("Silva wins 6-4, 6-4", []),
        ("won # to # to stay top", []),
        ("<unk> <unk> opens", ["unknown_tokens"]),
        ("UNK opens", ["unknown_tokens"]),
        ("[UNK] opens", ["unknown_tokens"]),
        ("trunk of unknown origin", []),
        ("sales rise #.# percent in ####", []),
        ("silva wins #-# #-#", ["mask_runs"]),
        ("sales up #.# to #.### in ## years", ["mask_runs"]),
        ("C# F# #MeToo", []),
        (" ", ["empty"]),
    ],
)
def test_faults(headline, faults):
    scores = Defects()([headline])
    assert [name for name, values in scores.items() if name != "length" and values[0] == 100] == faults


def test_length_and_novelty_count_words_in_any_script():
    headlines, documents = ["Old bridge shuts, again.", "新桥", ""], ["The old bridge closed.", "旧桥", "x"]
    assert Defects()(headlines)["length"].tolist() == [4, 2, 0]
    assert Novelty()(headlines, documents=documents)["novel_words"].tolist() == [50, 50, 0]


def test_unsupported_numbers_and_names():
    headlines = ["Brenholt cuts 40 jobs", "Brenholt cuts 90 jobs", "Jobs go at Tarnwick"]
    scores = Unsupported()(headlines, documents=["The firm Brenholt will cut 40 jobs."] * 3)
    assert [scores[name].tolist() for name in Unsupported.columns] == [
        [0, 100, 0],
        [0, 0, 100],
        [0, 100, 100],
    ]
