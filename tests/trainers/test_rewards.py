import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from semsum.trainers.rewards import REWARDS, leave_one_out

DOCUMENT = "Quillfeather Robotics will cut 1,250 jobs in Oslo, it said on Monday."
REFERENCE = "quillfeather to cut 1,250 jobs"


@pytest.mark.parametrize(
    ("name", "summary", "expected"),
    [
        ("rouge", REFERENCE, 1),
        ("rouge", "quillfeather jobs", (0.5 + 0 + 0.5) / 3),
        ("faithfulness", REFERENCE, 1),
        ("faithfulness", "quillfeather to cut 1,500 jobs", 0),
        ("faithfulness", "quillfeather to cut jobs in stockholm", 0),
        ("no_defects", REFERENCE, 1),
        ("no_defects", "jobs cut as jobs go", 0),
        ("no_defects", "[UNK] to cut jobs", 0),
        *((name, "", 0) for name in REWARDS),
    ],
)
def test_what_a_summary_earns(name, summary, expected):
    assert REWARDS[name]([DOCUMENT], [summary], [[REFERENCE]]) == [pytest.approx(expected, abs=1e-4)]


@given(st.sampled_from(sorted(REWARDS)), st.text(max_size=40))
def test_any_text_earns_between_0_and_1(name, summary):
    [reward] = REWARDS[name]([DOCUMENT], [summary], [[REFERENCE]])
    assert 0 <= reward <= 1


@given(st.lists(st.floats(-1, 1), min_size=2, max_size=6))
def test_a_samples_baseline_is_the_mean_of_the_others(rewards):
    expected = [sum(rewards[:own] + rewards[own + 1 :]) / (len(rewards) - 1) for own in range(len(rewards))]
    assert leave_one_out(torch.tensor([rewards]))[0].tolist() == pytest.approx(expected, abs=1e-5)
