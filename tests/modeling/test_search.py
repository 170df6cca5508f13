from functools import cache

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import GenerationConfig, GenerationMixin, LogitsProcessorList, SuppressTokensLogitsProcessor

from semsum import ACAbsConfig, ACAbsForConditionalGeneration, SemSumForConditionalGeneration
from semsum.modeling.beams import Beams, BeamSettings, BeamStep, beam_search
from semsum.modeling.searching import search, stepper_class

KINDS = ["marian", "bart", "t5", "acabs"]
BATCH = {
    "input_ids": torch.tensor([[5, 6, 7, 8, 9, 3], [10, 11, 10, 3, 0, 0], [0, 0, 0, 0, 12, 3]]),
    "edges": torch.tensor([[[1, 1, 0], [4, 5, 3]], [[0, 3, 2], [0, 0, 0]], [[0, 0, 0]] * 2]),
}


@pytest.fixture(scope="module")
def build(build_model):
    @cache
    def build(kind, use_copy=True, start=2):
        settings = {
            "use_copy": use_copy,
            "copy_only_token_ids": [7, 20] * use_copy,
            "decoder_start_token_id": start,
        }
        if kind != "acabs":
            return build_model(kind, **settings)
        torch.manual_seed(0)
        config = ACAbsConfig(vocab_size=40, embedding_size=12, hidden_size=16, eos_token_id=3, **settings)
        return ACAbsForConditionalGeneration(config).eval()

    return build


def inputs_for(model):
    names = ["input_ids"] if isinstance(model, ACAbsForConditionalGeneration) else BATCH
    return {name: BATCH[name] for name in names} | {"attention_mask": (BATCH["input_ids"] != 0).long()}


@st.composite
def options(draw):
    beams = draw(st.integers(1, 5))
    chosen = {
        "num_beams": beams,
        "num_return_sequences": draw(st.integers(1, beams)),
        "no_repeat_ngram_size": draw(st.integers(0, 3)),
        "repetition_penalty": draw(st.sampled_from([1.0, 0.7, 2.5])),
        "encoder_repetition_penalty": draw(st.sampled_from([1.0, 1.0, 1.6])),
        "pad_token_id": draw(st.sampled_from([0, 1])),
        draw(st.sampled_from(["max_new_tokens", "max_length"])): draw(st.integers(5, 12)),
        draw(st.sampled_from(["min_new_tokens", "min_length"])): draw(st.integers(0, 4)),
    }
    if beams > 1:
        chosen["length_penalty"] = draw(st.sampled_from([1.0, 0.0, -0.5, 2.0]))
        chosen["early_stopping"] = draw(st.sampled_from([True, False, "never"]))
    return chosen


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=30)
@given(options=options(), use_copy=st.booleans(), start=st.sampled_from([2, 3]))
def test_tokens_are_the_librarys(build, kind, options, use_copy, start):
    model = build(kind, use_copy, start)
    arguments = inputs_for(model) | options
    assert model.generate(**arguments).tolist() == GenerationMixin.generate(model, **arguments).tolist()
    has_penalty = {options["repetition_penalty"], options["encoder_repetition_penalty"]} != {1}
    is_left_to_the_library = options["num_beams"] == 1 and has_penalty and not use_copy
    assert (search(model, arguments) is None) == is_left_to_the_library


@pytest.mark.parametrize(
    "option",
    [
        {"do_sample": True},
        {"return_dict_in_generate": True},
        {"bad_words_ids": [[5]]},
        {"eos_token_id": [3, 4]},
        {"forced_bos_token_id": 0},
        {"forced_eos_token_id": 3},
        {"logits_processor": LogitsProcessorList([SuppressTokensLogitsProcessor([5])])},
        {"decoder_input_ids": torch.tensor([[2, 5]] * 3)},
        {"generation_config": GenerationConfig(suppress_tokens=[5])},
        {"num_return_sequences": 3},
        {"no_such_option": False},
        {"max_time": 0},
        {"repetition_penalty": 2},
        {"length_penalty": -9.0},
        {"num_beams": None},
    ],
)
def test_other_options_go_to_the_library(build, option):
    model = build("bart")
    arguments = inputs_for(model) | {"num_beams": 2, "max_new_tokens": 4}
    assert search(model, arguments) is not None
    assert search(model, arguments | option) is None


def test_a_generation_config_is_honoured(build):
    model = build("bart")
    arguments = inputs_for(model) | {"generation_config": GenerationConfig(num_beams=3, max_new_tokens=5)}
    assert search(model, arguments).tolist() == GenerationMixin.generate(model, **arguments).tolist()


def test_a_changed_forward_is_not_bypassed(build_model):
    class Subclass(SemSumForConditionalGeneration):
        def forward(self, *args, **kwargs):
            return super().forward(*args, **kwargs)

    model = build_model()
    assert stepper_class(model) and not stepper_class(Subclass(model.config).eval())
    model.register_forward_hook(lambda *_: None)
    assert not stepper_class(model)


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_a_shortlist_of_every_other_token_changes_nothing(build, kind):
    model = build(kind)
    source = model.get_encoder()(**{name: tensor[1:2] for name, tensor in inputs_for(model).items()})
    settings = BeamSettings(2, 3, 0, num_beams=3, max_new_tokens=8, no_repeat_ngram_size=2)

    def found(shortlist):
        stepper = stepper_class(model)(model, 2, 3, shortlist)
        state, memory = stepper.begin(source.last_hidden_state, source.source_ids, source.source_mask)
        [sequences] = beam_search(stepper, state, memory, settings)
        return [memory[0][0, columns].tolist() if shortlist else columns for columns, _ in sequences]

    assert found(set(range(40)) - {10, 11}) == found(None)
    assert {token for ids in found([30, 31]) for token in ids} <= {2, 3, 10, 11, 30, 31}


@pytest.mark.parametrize("kind", KINDS)
@torch.no_grad()
def test_a_step_reads_nothing_from_the_device(build, kind):
    """Meta tensors have no values to read, and do not mix with a stray tensor on the CPU."""
    with torch.device("meta"):
        model = type(build(kind))(build(kind).config).eval()
        ids, scores = torch.zeros(2, 5, dtype=torch.long), torch.zeros(2, 3)
        states, numbers = torch.zeros(2, 5, 32 if kind == "acabs" else 16), torch.zeros(5)
    stepper = stepper_class(model)(model, 2, 3)
    state, memory = stepper.begin(states, ids, ids.bool())
    parents, beams = ids[:, :1], Beams(ids[:, :1, None], scores[:, :1], ids[:, :3, None], scores)
    for _ in range(2):
        log_probs, *state = stepper.step(beams[0], parents, state, memory)
        _, parents, *beams = BeamStep(3, 2, False, 3)(numbers, log_probs, *beams)
    assert beams[0].shape == (2, 3, 3) and beams[0].is_meta


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("backbone", ["marian", "t5"])
def test_cuda_gives_the_librarys_tokens(build_model, backbone):
    model = build_model(backbone).cuda()
    arguments = {name: tensor.cuda() for name, tensor in inputs_for(model).items()}
    arguments |= {"num_beams": 3, "max_new_tokens": 8}
    assert search(model, arguments).tolist() == GenerationMixin.generate(model, **arguments).tolist()
