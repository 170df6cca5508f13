"""The keyword head, and how it ranks finished beams."""

import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import AutoModel, GenerationMixin

from semsum import SemSumConfig
from semsum.modeling.keywords import Keywords

BEAMS = {"num_beams": 4, "max_new_tokens": 6}


def with_head(build_model, backbone="marian", **settings):
    return build_model(backbone, **{"keyword_head_size": 8, "keyword_weight": 3.0} | settings)


def test_merit_is_the_weighted_logarithm_of_the_expected_f1():
    keywords = Keywords([5, 6, 5, 7], [0.9, 0.5, 0.2, 0.1], weight=2)
    # 5 counts once, at its higher chance; 20 is new; 3 is the end.
    assert keywords.merit([5, 5, 6, 20, 3]) == pytest.approx(2 * math.log(2 * (0.9 + 0.5 + 0.2) / (4 + 9)))
    assert -math.inf < keywords.merit([3]) < keywords.merit([7, 3]) < keywords.merit([5, 3])


@pytest.mark.parametrize("backbone", ["marian", "t5"])
@settings(max_examples=15)
@given(beams=st.integers(1, 5), count=st.integers(1, 5), length=st.integers(2, 9), flip=st.booleans())
def test_both_loops_rank_alike(build_model, backbone, beams, count, length, flip):
    model, ids = with_head(build_model, backbone), torch.tensor([[5, 6, 7, 8, 3], [10, 11, 3, 0, 0]])
    ids = ids.flip(1) if flip else ids
    arguments = {"input_ids": ids, "attention_mask": (ids != 0).long(), "edges": torch.ones(2, 1, 3).long()}
    arguments |= {"num_beams": beams, "num_return_sequences": min(count, beams), "max_new_tokens": length}
    assert model.generate(**arguments).tolist() == GenerationMixin.generate(model, **arguments).tolist()


@pytest.mark.parametrize("backbone", ["marian", "t5"])
def test_the_head_reorders_the_beams_and_adds_to_their_scores(build_model, backbone, batch):
    model = with_head(build_model, backbone, keyword_weight=30.0)
    options = BEAMS | {"num_return_sequences": 4, "return_dict_in_generate": True, "output_scores": True}
    ranked = model.generate(**batch, **options)
    chances = model.keyword_head(model.get_encoder()(**batch).last_hidden_state).sigmoid()
    model.config.keyword_weight = 0
    plain = model.generate(**batch, **options)

    assert not ranked.sequences.equal(plain.sequences)
    assert (ranked.sequences_scores.view(3, 4).diff() <= 0).all()
    for row, ids in enumerate(ranked.sequences.tolist()):
        first, length = row // 4 * 4, (ranked.beam_indices[row] >= 0).sum()
        before = first + plain.sequences[first : first + 4].tolist().index(ids)
        real = batch["attention_mask"][row // 4].bool()
        keywords = Keywords(batch["input_ids"][row // 4, real].tolist(), chances[row // 4, real].tolist(), 30)
        expected = plain.sequences_scores[before] + keywords.merit(ids[1 : length + 1])
        assert ranked.sequences_scores[row].item() == pytest.approx(expected.item(), abs=1e-3)
        assert ranked.beam_indices[row].equal(plain.beam_indices[before])


def test_scores_that_were_not_asked_for_are_left_out(build_model, batch):
    model = with_head(build_model)
    output = model.generate(**batch, **BEAMS, return_dict_in_generate=True)
    assert output.sequences.equal(model.generate(**batch, **BEAMS))
    assert not {"scores", "sequences_scores"} & output.keys()


def test_training_moves_the_head_but_not_the_loss_or_other_gradients(build_model, batch, labels):
    model = with_head(build_model, backbone_settings={"dropout": 0.0}, graph_dropout=0.0)

    def step():
        model.zero_grad()
        loss = model(**batch, labels=labels).loss
        loss.backward()
        return loss, {name: x.grad for name, x in model.named_parameters() if x.grad is not None}

    loss, gradients = step()
    model.train()
    training_loss, training_gradients = step()
    head = {name for name, _ in model.keyword_head.named_parameters(prefix="keyword_head")}
    # Distributed training needs a gradient for every weight, even if it is 0.
    assert not any(gradients.pop(name).any() for name in head)
    assert all(training_gradients[name].any() for name in head)
    torch.testing.assert_close(training_loss, loss)
    torch.testing.assert_close({name: training_gradients[name] for name in gradients}, gradients)

    optimizer = torch.optim.Adam(model.keyword_head.parameters(), 0.05)
    for _ in range(60):
        step()
        optimizer.step()
    chosen = model.keyword_head(model.get_encoder()(**batch).last_hidden_state)[0] > 0
    assert batch["input_ids"][0, chosen].tolist() == [6, 8, 3]


def test_the_head_is_saved_and_can_be_turned_off(build_model, batch, tmp_path):
    model = with_head(build_model, keyword_weight=30.0)
    model.save_pretrained(tmp_path)
    ranked = AutoModel.from_pretrained(tmp_path).generate(**batch, **BEAMS)
    assert ranked.equal(model.generate(**batch, **BEAMS))
    model.keyword_head = None
    plain = AutoModel.from_pretrained(tmp_path, keyword_weight=0).generate(**batch, **BEAMS)
    assert plain.equal(model.generate(**batch, **BEAMS))
    assert not plain.equal(ranked)


@pytest.mark.parametrize(
    "setting", [{"keyword_head_size": 0}, {"keyword_weight": -1}, {"keyword_weight": math.nan}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        SemSumConfig(**setting)


def test_a_bad_weight_that_is_set_later_is_named(build_model, batch):
    model = with_head(build_model)
    model.config.keyword_weight = -1
    with pytest.raises(ValueError, match="keyword_weight is 0 or more"):
        model.generate(**batch, **BEAMS)
