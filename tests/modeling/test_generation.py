"""generate()'s ways of decoding, for both models. The library does not distribute its own tests of them."""

import pytest
import torch
from transformers import LogitsProcessorList, StoppingCriteriaList

from semsum import ACAbsConfig, ACAbsForConditionalGeneration
from semsum.modeling.modeling_acabs import CACHE_NAME

STEPS = 6
FIXED_LENGTH = {"min_new_tokens": STEPS, "max_new_tokens": STEPS}
SEARCHES = {
    "greedy": {},
    "sampling": {"do_sample": True, "top_k": 0, "num_return_sequences": 2},
    "beams": {"num_beams": 3, "num_return_sequences": 2},
    "sampled beams": {"num_beams": 3, "do_sample": True},
}


def build_acabs():
    torch.manual_seed(0)
    model = ACAbsForConditionalGeneration(ACAbsConfig(40, 12, 16, use_copy=True)).eval()
    for weight in model.parameters():  # at their first values, every step picks the same token
        torch.nn.init.normal_(weight, std=0.5)
    return model


@pytest.fixture(params=["marian", "bart", "t5", "acabs"])
def model(request, build_model):
    return build_acabs() if request.param == "acabs" else build_model(request.param)


@pytest.fixture
def inputs(model, batch):
    return {name: tensor for name, tensor in batch.items() if name != "edges" or not is_acabs(model)}


def is_acabs(model):
    return isinstance(model, ACAbsForConditionalGeneration)


def generate(model, inputs, **options):
    torch.manual_seed(0)
    return model.generate(**inputs, **FIXED_LENGTH | options)


@pytest.mark.parametrize("search", SEARCHES)
@torch.no_grad()
def test_each_search_reports_the_scores_of_a_forward_pass(model, inputs, search):
    found = generate(model, inputs, **SEARCHES[search], return_dict_in_generate=True, output_logits=True)
    assert torch.equal(found.sequences, generate(model, inputs, **SEARCHES[search]))
    copies = SEARCHES[search].get("num_return_sequences", 1)
    repeated = {name: tensor.repeat_interleave(copies, 0) for name, tensor in inputs.items()}
    logits = model(**repeated, decoder_input_ids=found.sequences[:, :-1]).logits
    reported = model.compute_transition_scores(found.sequences, found.logits, found.get("beam_indices"))
    torch.testing.assert_close(
        reported, logits.gather(2, found.sequences[:, 1:, None])[..., 0], atol=1e-4, rtol=0
    )


@pytest.mark.parametrize("beams", [1, 3])
@pytest.mark.parametrize("use_cache", [True, False])
def test_states_and_attentions_come_back_for_each_step(model, inputs, beams, use_cache):
    model.set_attn_implementation("eager")
    wanted = {"return_dict_in_generate": True, "output_attentions": True, "output_hidden_states": True}
    found = generate(model, inputs, num_beams=beams, use_cache=use_cache, **wanted)
    documents, length = inputs["input_ids"].shape
    assert found.encoder_hidden_states[-1].shape[:2] == (documents, length)
    assert len(found.cross_attentions) == len(found.decoder_hidden_states) == STEPS
    queries = 1 if use_cache else STEPS
    attention = found.cross_attentions[-1][-1]
    assert (attention.shape[0], *attention.shape[2:]) == (documents * beams, queries, length)
    assert found.decoder_hidden_states[-1][-1].shape[:2] == (documents * beams, queries)


@pytest.mark.parametrize("from_cache", [False, True])
def test_a_headline_can_be_continued(model, inputs, from_cache):
    half = {"min_new_tokens": STEPS // 2, "max_new_tokens": STEPS // 2}
    start = generate(model, inputs, **half, return_dict_in_generate=True)
    prompt = {
        "decoder_input_ids": start.sequences,
        "decoder_attention_mask": torch.ones_like(start.sequences),
    }
    cache = {CACHE_NAME: start[CACHE_NAME]} if from_cache else {}
    continued = generate(model, inputs, **prompt, **half, **cache)
    assert torch.equal(continued, generate(model, inputs))


@pytest.mark.parametrize("beams", [1, 3])
@torch.no_grad()
def test_a_source_can_be_encoded_beforehand(model, inputs, beams):
    encoded = {"encoder_outputs": model.get_encoder()(**inputs), "attention_mask": inputs["attention_mask"]}
    assert torch.equal(generate(model, encoded, num_beams=beams), generate(model, inputs, num_beams=beams))


@pytest.mark.parametrize("beams", [1, 3])
def test_the_callers_processors_and_stopping_rules_apply(model, inputs, beams):
    def only_seven(ids, scores):
        return scores.masked_fill(torch.arange(scores.shape[1]) != 7, -1e4)

    def three_tokens(ids, scores, **kwargs):
        return torch.full((len(ids),), ids.shape[1] > 3)

    rules = {
        "logits_processor": LogitsProcessorList([only_seven]),
        "stopping_criteria": StoppingCriteriaList([three_tokens]),
    }
    assert generate(model, inputs, num_beams=beams, **rules)[:, 1:].tolist() == [[7, 7, 7]] * 3


@pytest.mark.parametrize("option", [{"cache_implementation": "static"}, {"prompt_lookup_num_tokens": 2}])
def test_a_faster_way_to_decode_changes_nothing_or_is_refused(model, inputs, option):
    first = {name: tensor[:1] for name, tensor in inputs.items()}
    length = {"min_new_tokens": 0, "max_new_tokens": 12, "suppress_tokens": [model.config.eos_token_id]}
    if is_acabs(model) and "prompt_lookup_num_tokens" in option:
        with pytest.raises((RuntimeError, ValueError), match=r"[Aa]ssisted"):
            generate(model, first, **length, **option)
    else:
        assert torch.equal(generate(model, first, **length, **option), generate(model, first, **length))


@pytest.mark.parametrize("name", sorted({CACHE_NAME, "past_key_values"}))
@torch.no_grad()
def test_a_step_takes_the_cache_by_either_name(model, inputs, name):
    tokens = torch.tensor([[2, 5, 10]] * 3)
    cache = model(**inputs, decoder_input_ids=tokens[:, :-1], use_cache=True)[CACHE_NAME]
    step = model(**inputs, decoder_input_ids=tokens[:, -1:], **{name: cache}).logits[:, -1]
    torch.testing.assert_close(
        step, model(**inputs, decoder_input_ids=tokens).logits[:, -1], atol=1e-4, rtol=0
    )


def test_a_recurrent_decoder_refuses_a_prompt_that_is_padded_on_the_left():
    prompt = torch.tensor([[0, 2, 5]])
    with pytest.raises(ValueError, match="on its right"):
        build_acabs()(torch.tensor([[5, 3]]), decoder_input_ids=prompt, decoder_attention_mask=prompt != 0)


@torch.no_grad()
def test_the_encoders_states_and_attentions_stay_at_their_tokens(build_model, batch):
    model = build_model(attn_implementation="eager")
    right = {name: tensor[1:2] for name, tensor in batch.items()}
    left = right | {name: right[name].roll(2, 1) for name in ("input_ids", "attention_mask")}
    expected, found = (
        model.get_encoder()(**side, output_attentions=True, output_hidden_states=True)
        for side in (right, left)
    )
    torch.testing.assert_close(found.hidden_states[-1][:, 2:], expected.hidden_states[-1][:, :4])
    torch.testing.assert_close(found.attentions[-1][..., 2:, 2:], expected.attentions[-1][..., :4, :4])
